/* What the kernels that step on sparse rows are given. Each call queues its work on `stream`. */
#pragma once

#include "sparse/lists/sort.h"
#include "sparse/rows.h"
#include "sparse/steps/plan.h"

namespace mbopt::sparse {

/* Each team's weights and state, for the features and then the extras. A feature's columns are
 * adjacent, and so are its fields, except that stepping every weight wants an array for each. */
struct Cells {
    float *weights; // [teams][features + extras][columns], by these pitches
    int64_t team_pitch;
    unsigned feature_pitch;
    int64_t velocity, squares; // from a weight; 0 where the rule has none

    /* Likewise. Under drift it has the step of the window that the weight has reached. If every
     * weight takes every step, it has the batch's gradient, or else 0. */
    int64_t note;
};

/* One of a seed's columns. */
struct alignas(16) Column {
    mbopt_tuning tuning;
    int run, output;
};

/* A run's scale factor through one step: its scores are multiplied by `before`, its weights then
 * by `fold`, and the sums that are added to them by `gain`. */
struct alignas(16) Scaling {
    float before, fold, gain;
};

/* Where the sums of one step are added up, if its batch is in pieces or spread over ranks. */
struct Pool {
    float *sums;  // [teams][features + extras][columns]
    float *marks; // [teams][features + extras], not 0 if the batch has it; null under EVERY
    int64_t size; // of both, which lie end to end
};

/* The teams of one turn. Tables by step begin with the leg. */
struct Job {
    Problem problem;
    Plan plan;
    mbopt_rule rule;
    int tunings;
    const Column *columns; // [tunings][outputs]
    Cells cells;
    float *slopes;   // [teams][slots][columns]
    Meeting meeting; // one for each team, end to end
    const mbopt_step *steps;

    Scaling *scalings;   // [steps + 1][tunings]
    bool *folds;         // [steps]: whether any run's factor is folded
    mbopt_drift *drifts; // [tunings] tables, for the window at hand
    int levels;
    const float *rarities; // null where they make no difference

    float *anchors; // [rows + 1][teams][columns] under svrg, else null
    Pool pool;
};

/* The row in each slot of some batches. */
struct BatchIds {
    const mbopt_row_id *first;
    int64_t per_seed, per_step;
};

/* The batches of some steps, as [steps][seeds] lists. An entry's key is its feature, plus the
 * number of its list times features + extras; its index is its row's slot in the batch. The extras
 * follow each row's own entries, with its overlap as their value. */
struct Staged {
    KeyedList by_row, by_feature;
    const Tile *row_tiles, *feature_tiles; // [lists][tiles]
    const Label *labels;                   // [lists][slots]
    int lists_per_step;                    // the seeds, or 0 if one batch serves every step
    BatchIds ids;
};

MBOPT_INLINE int team_count(const Job &job)
{
    return job.plan.seeds * job.plan.teams_per_seed;
}

/* A step, counted from the start of its leg, of what is staged, and of its drift window. */
struct Moment {
    int in_leg, in_stage, in_window;
};

constexpr int MOST_THREADS = 512;

/* How many of the largest blocks a multiprocessor holds. */
int resident_blocks(mbopt_upkeep upkeep);

/* The steps must lie in one window. */
void take_steps(const Job &job, const Staged &staged, Moment first, int count, cudaStream_t stream);

/* A step in halves: the first adds to the pool, and the second updates the weights from it. */
void pool_sums(const Job &job, const Staged &staged, Moment now, cudaStream_t stream);
void apply_pool(const Job &job, Moment now, cudaStream_t stream);

/* Fills the job's scalings and folds for `count` steps, and moves each tuning's scale on. */
void table_scales(const Job &job, int count, double *scales, cudaStream_t stream);

/* Fills the job's drifts, and the rate factors of the window that starts at step `first`. */
void table_drifts(const Job &job, const mbopt_timetable &timetable, int64_t first,
                  float *rate_factors, cudaStream_t stream);

/* Follows the last step of a window, and brings every weight up to date. */
void end_window(const Job &job, const float *rate_factors, cudaStream_t stream);

/* Brings every weight up to date, and writes them as [features + 1][teams][columns], with the
 * offsets' score taken off the intercept. */
void weights_to_anchor(const Job &job, Moment now, float *by_feature, cudaStream_t stream);

/* Makes svrg's v of what add_gradients() found for those weights. */
void take_anchor_gradients(const Job &job, const double *gradients, cudaStream_t stream);

/* Or writes `share` of that v to the pool, as hold() takes it. */
void pool_anchor_gradients(const Job &job, const double *gradients, double share,
                           cudaStream_t stream);

/* Writes what the weights or their state come to at a moment, for the first `columns` of the first
 * `teams`, as the host lays them out. Any array may be null. Sets *overflow if a weight is not
 * finite. A lazy intercept stays as it is held. */
void settle(const Job &job, Moment now, int teams, int columns, const mbopt_state &to,
            int *overflow, cudaStream_t stream);

/* The reverse, for the first run at its start: `from` is [outputs][features + extras]. */
void hold(const Job &job, const float *from, int64_t field, cudaStream_t stream);

} // namespace mbopt::sparse
