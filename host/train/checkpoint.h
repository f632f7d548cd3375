/* Keeps a run's state in its model: at the end, at a stop, and in checkpoints on the way.
 * docs/model-files.md lists the items. */
#pragma once

#include "train/fingerprint.h"
#include "train/record.h"

/* What a run was started on. It never changes. */
typedef struct {
    int64_t rows;
    int storage;
    int element; /* bf16, or auto for any that keeps every value */
    mbopt_fingerprint data;
    mbopt_fingerprint watched; /* of the validation rows, if they can stop the run */
    double held_fraction;      /* and the seed: 0 unless those were held out */
    uint64_t held_seed;
    bool warm, recentres;
} mbopt_origin;

/* How far it had come. */
typedef struct {
    int64_t steps, planned_steps;
    double epochs;
    int ending;
    bool finished;
} mbopt_standing;

struct mbopt_keeper {
    mbopt_model *model; /* under training. Its `steps` are still those from before the run */
    mbopt_origin origin;

    mbopt_stash *resumed;    /* NULL unless the run goes on from that. It is only read */
    mbopt_standing standing; /* as it was there */
    bool has_new_length;     /* or tolerance */

    double due; /* the next checkpoint, in the options' unit */
};

mbopt_status mbopt_origin_move(mbopt_stash_move *move, mbopt_stash *stash, mbopt_origin *origin,
                               mbopt_standing *standing);

/* Before a run's loops. If it is resumed, this brings back the record, and its latest `weights`. */
mbopt_status mbopt_checkpoint_begin(mbopt_record *record, float *weights);

/* The next step count at which a chunk should end for a checkpoint, or INT64_MAX. */
int64_t mbopt_checkpoint_next(const mbopt_record *record);

/* A loop calls this after each point. If it is true, the loop puts its own state in the model's
 * stash, and calls the next with the point's weights. */
bool mbopt_checkpoint_is_due(const mbopt_record *record);
mbopt_status mbopt_checkpoint_take(mbopt_record *record, const float *weights);

/* After the loops, the last of which has put its state there, and before the record is ended. */
mbopt_status mbopt_checkpoint_end(mbopt_record *record, const float *weights);

/* Makes the model's weights from those that a run has left in `trained`, and counts its steps. */
void mbopt_model_complete(mbopt_model *model, const mbopt_problem *problem);
