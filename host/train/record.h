/* All that happens as a run goes, besides its steps: progress and history, validation, the best
 * weights, and the decision to stop. A loop reports points for as long as the record goes on. */
#pragma once

#include "train/run.h"

typedef struct {
    int64_t steps;
    double epochs;
    /* These make it a point of record: a row of the history, and a check for early stopping. The
     * start and the end of a run are such points. NULL reports only progress. */
    const float *weights;
    double objective; /* NaN if the loop has had no need of it */
} mbopt_point;

typedef struct {
    const mbopt_run *run;
    mbopt_summary *summary; /* as of the latest point */
    double began;
    double start;           /* the objective at the first point, which must come with one */
    int64_t recorded_steps; /* at the latest point of record */

    /* For early stopping: where the validation loss was lowest. */
    float *best_weights;
    mbopt_summary best;
    int64_t checks_since_best;
    int64_t watched_steps; /* at the latest check */

    /* Whether the plan's full-batch ending has begun, and where that stood at its latest point. */
    bool walks;
    struct {
        int64_t passes;
        double first_epochs, rate;
        float smoothing;
    } walked;
} mbopt_record;

/* Starts the clock of train_seconds. Every record must be ended. */
mbopt_record mbopt_record_start(const mbopt_run *run, mbopt_summary *summary);

/* For a loop whose steps are shorter than an epoch: the next step count that should
 * be a point of record, or INT64_MAX. Any other loop makes one of every step. */
int64_t mbopt_record_next(const mbopt_record *record);

/* Takes a pass over the rows only for a figure that someone wants and the point lacks. */
mbopt_status mbopt_record_point(mbopt_record *record, const mbopt_point *point);

/* Makes room for the best weights. */
mbopt_status mbopt_record_hold_best(mbopt_record *record);

/* Until the caller or early stopping ends the run, or a loop sets `converged` in the summary. */
bool mbopt_record_goes_on(const mbopt_record *record);

/* Takes how the loops ended and the weights of the latest point, and leaves there the weights to
 * save. Completes the summary for those, and judges whether the run has diverged. */
mbopt_status mbopt_record_end(mbopt_record *record, mbopt_status status, float *weights);
