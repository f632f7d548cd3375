/* The memory that the vectorised loops work in. */
#pragma once

#include "cpu/kernels.h"
#include "cpu/pool.h"

typedef struct {
    const mbopt_cpu_kernels *kernels;
    mbopt_cpu_model model;
    int threads;                /* for a pass over the rows */
    int step_threads;           /* the most that a step may use, and no fewer than `threads` */
    mbopt_cpu_scratch *scratch; /* one for each of those */
    mbopt_arrivals *arrivals;
    mbopt_pool pool;
    size_t anchor_bytes;
} mbopt_workspace;

/* Starts `runs` runs with zero weights. Without the problem's shift and scale, rows are taken as
 * they are. `batch_size` is 0 if no steps will be taken. After a failure there is nothing to close.
 */
mbopt_status mbopt_workspace_open(const mbopt_problem *problem, int runs,
                                  const mbopt_options *options, int64_t batch_size,
                                  mbopt_workspace *workspace);
void mbopt_workspace_close(mbopt_workspace *workspace);

/* Makes room for svrg's anchors. The workspace must still be closed after a failure. */
mbopt_status mbopt_workspace_add_anchors(mbopt_workspace *workspace);

/* Copies [outputs][features + 1] floats between arrays whose rows are these strides apart. */
void mbopt_copy_weights(const mbopt_problem *problem, float *to, int64_t to_stride,
                        const float *from, int64_t from_stride);

/* Adds up the threads' `run_sums` from `first` after a pass, and divides by the number of rows. */
void mbopt_mean_run_sums(const mbopt_workspace *workspace, int first, int runs, double *means);

/* Passes over the rows at the model's weights. Then the second gives the mean gradient, at an index
 * into those. */
void mbopt_sum_gradients(const mbopt_workspace *workspace, bool moments);
double mbopt_mean_gradient(const mbopt_workspace *workspace, int64_t index);

/* The problem as wide as `runs` runs that share its rows make it. */
MBOPT_INLINE mbopt_problem mbopt_side_by_side(const mbopt_problem *problem, int runs)
{
    mbopt_problem wide = *problem;
    wide.outputs *= runs;
    return wide;
}

/* How many runs of `floats` floats a weight stay in the L2 cache together; at least one. */
int mbopt_runs_in_cache(const mbopt_problem *problem, int floats);

/* Sizes of tile that stay in each cache, beside the weights and the rows on their way in. */
enum { MBOPT_L1_TILE_FLOATS = 4 << 10, MBOPT_L2_TILE_FLOATS = 32 << 10 };

/* How many rows make a tile of about that size. */
int mbopt_tile_rows(int64_t width, int64_t floats);

/* The most threads that the options allow. */
int mbopt_cpu_thread_limit(const mbopt_options *options);

/* A rough time for one thread to take a row through its scores and its gradient. */
double mbopt_cpu_row_seconds(const mbopt_problem *problem);

/* Where a thread's run of the rows starts, and the one before it ends. */
MBOPT_INLINE int64_t mbopt_share_start(const mbopt_workspace *workspace, int thread)
{
    return workspace->model.problem.rows.count * thread / workspace->threads;
}
