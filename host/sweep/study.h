/* A sweep while it is under way, as one of its workers holds it. */
#pragma once

#include "sweep/arena.h"
#include "sweep/crew.h"
#include "sweep/sample.h"
#include "train/plan.h"
#include "train/validation.h"

/* What the runs with one penalty aim for. */
typedef struct {
    double l2, target;
    double optimum;           /* as far as was known when the target was set */
    double lowest;            /* the least exact objective so far */
    float *lowest_weights;    /* where that was */
    bool searched, converged; /* a run has gone to find the optimum; it believes that it has */
    mbopt_anchor anchor;
    double squared_errors; /* of estimates that were then made exact */
    int64_t error_count;
} mbopt_goal;

/* One batch size of one series. */
typedef struct {
    mbopt_sweep_batch shown;
    mbopt_sweep_rate **rates; /* as in `shown`, but writable */
    mbopt_goal *goal;
    mbopt_options asked;    /* what `train` would be given, but for the rate and the seed */
    mbopt_options resolved; /* by the plan */
    mbopt_plan plan;
    mbopt_sweep_run *lone_runs; /* one a seed, if its runs go alone and not in squads; else NULL */
    bool until_arrival;         /* its planned steps are only a limit */
    double soonest;             /* the fewest steps in which all the seeds of a rate have arrived */
    int low_rung;               /* of the ladder of rates, where the sweep chooses them */
} mbopt_cell;

typedef struct {
    mbopt_sweep_result shown;
    mbopt_arena arena; /* holds the tree */
    bool on_cuda;      /* the first worker, where the runs are timed */
    char detail[320];
    int64_t *worker_runs;
} mbopt_findings;

typedef struct {
    const mbopt_problem *problem;
    const mbopt_validator *validator;
    mbopt_options options;
    mbopt_grid grid;
    mbopt_findings *findings;
    mbopt_arena scratch; /* for whatever is not part of the findings */

    mbopt_session *session;
    mbopt_sample sample;
    int64_t memory; /* for a wave */
    double start;   /* the objective at zero */

    mbopt_goal *goals; /* one a penalty */
    mbopt_cell *cells; /* [penalties][optimizers][samplings][batch sizes] */
    int cell_count, batch_count;

    mbopt_crew crew;
} mbopt_study;

/* Counts runs that have just been put in the tree. */
MBOPT_INLINE void mbopt_count_finished(mbopt_study *study, int worker, int runs)
{
    study->crew.finished_runs += runs;
    study->findings->worker_runs[worker] += runs;
}

/* The point after step `steps`: as late as it can be, and be within a tenth of the step after. */
MBOPT_INLINE int64_t mbopt_next_point(int64_t steps)
{
    return steps + 1 + steps / 11;
}

/* mantissa x 10^exponent, as the same number written out would be read. */
MBOPT_INLINE double mbopt_decimal(double mantissa, double exponent)
{
    return exponent < 0 ? mantissa / pow(10.0, -exponent) : mantissa * pow(10.0, exponent);
}
