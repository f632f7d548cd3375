#include "cpu/workspace.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/threads.h"

enum { SMALL_WORKSPACE = 64 << 20 };

int mbopt_cpu_thread_limit(const mbopt_options *options)
{
    return mbopt_thread_limit(options->threads);
}

double mbopt_cpu_row_seconds(const mbopt_problem *problem)
{
    return 4e-9 + (double)problem->rows.features * (0.1e-9 + 0.03e-9 * problem->outputs);
}

int mbopt_tile_rows(int64_t width, int64_t floats)
{
    int rows = MBOPT_MAX_TILE_ROWS;
    while (rows > (width > MBOPT_LONG_ROW ? 8 : 4) && rows * width > floats)
        rows /= 2;
    return rows;
}

int mbopt_runs_in_cache(const mbopt_problem *problem, int floats)
{
    enum { CACHE_FLOATS = 128 << 10, FEWEST_OUTPUTS = 8, MOST_OUTPUTS = 320 };
    /* Fewer outputs would leave the rows to be read too often, and more only spread the scores. */
    const int64_t outputs = CACHE_FLOATS / (floats * (problem->rows.features + 1));
    return (int)mbopt_ceil_div(mbopt_min(mbopt_max(outputs, FEWEST_OUTPUTS), MOST_OUTPUTS),
                               problem->outputs);
}

static void lay_out(mbopt_workspace *workspace, int64_t batch_size)
{
    mbopt_cpu_model *model = &workspace->model;
    const int outputs = model->problem.outputs;
    const int64_t width = model->width, weights = outputs * width;
    const int64_t state = batch_size ? weights : width;
    mbopt_pool *pool = &workspace->pool;
    workspace->scratch = mbopt_carve(pool, workspace->step_threads, sizeof *workspace->scratch);
    workspace->arrivals = mbopt_carve(pool, workspace->step_threads, sizeof *workspace->arrivals);
    model->shift = mbopt_carve(pool, width, sizeof(float));
    model->scale = mbopt_carve(pool, width, sizeof(float));
    model->bias = mbopt_carve(pool, 2 * workspace->kernels->lanes, sizeof(float));
    model->tunings = mbopt_carve(pool, outputs, sizeof *model->tunings);
    model->weights = mbopt_carve(pool, weights, sizeof(float));
    model->velocity = mbopt_carve(pool, state, sizeof(float));
    model->squares = mbopt_carve(pool, state, sizeof(float));
    for (int thread = 0; thread < workspace->step_threads; thread++) {
        mbopt_cpu_scratch scratch = {0};
        scratch.tile = mbopt_carve(
            pool, mbopt_max(model->tile_rows * width, batch_size ? MBOPT_L2_TILE_FLOATS : 0),
            sizeof(float));
        scratch.scores = mbopt_carve(pool, (int64_t)outputs * MBOPT_MAX_TILE_ROWS, sizeof(float));
        scratch.gradient = mbopt_carve(pool, state, sizeof(float));
        for (int turn = 0; turn < 2; turn++)
            scratch.posted[turn] = mbopt_carve(pool, state, sizeof(float));
        scratch.copy = mbopt_carve(pool, 3 * state, sizeof(float));
        scratch.long_sum = mbopt_carve(pool, batch_size ? weights : 0, sizeof(double));
        scratch.own_rows = mbopt_carve(pool, mbopt_own_rows_room(&model->problem, batch_size),
                                       sizeof(mbopt_row_id));
        scratch.run_sums = mbopt_carve(pool, outputs / model->run_outputs, 2 * sizeof(double));
        if (workspace->scratch)
            workspace->scratch[thread] = scratch;
    }
}

/* Waking a thread costs about as much as 20 microseconds of work. In a pass, each also needs memory
 * as large as a dozen rows, so it must have many more than that to work on. */
static void choose_threads(mbopt_workspace *workspace, int limit, int64_t batch_size)
{
    enum { FEWEST_ROWS = 128 };
    const mbopt_problem *problem = &workspace->model.problem;
    const double rows = (double)mbopt_max(problem->rows.count, batch_size);
    const int worthwhile =
        (int)fmax(1.0, fmin(rows * mbopt_cpu_row_seconds(problem) / 20e-6, limit));
    workspace->threads =
        (int)mbopt_min(worthwhile, mbopt_ceil_div(problem->rows.count, FEWEST_ROWS));
    workspace->step_threads = batch_size ? worthwhile : workspace->threads;
}

mbopt_status mbopt_workspace_open(const mbopt_problem *problem, int runs,
                                  const mbopt_options *options, int64_t batch_size,
                                  mbopt_workspace *workspace)
{
    *workspace = (mbopt_workspace){0};
    mbopt_status status = mbopt_cpu_kernels_find(options->simd, &workspace->kernels);
    if (status)
        return status;
    const mbopt_cpu_kernels *kernels = workspace->kernels;
    const int64_t features = problem->rows.features;
    mbopt_cpu_model *model = &workspace->model;
    model->problem = mbopt_side_by_side(problem, runs);
    model->run_outputs = problem->outputs;
    model->width = mbopt_round_up(features + 1, kernels->lanes);
    /* Many weights do so much work per value that it pays to spread each sweep of them over more
     * rows. */
    const int outputs = model->problem.outputs;
    const bool has_few_weights = outputs <= 5 && outputs * model->width <= MBOPT_L1_TILE_FLOATS;
    model->tile_rows = mbopt_tile_rows(model->width, has_few_weights ? MBOPT_L1_TILE_FLOATS
                                                                     : MBOPT_L2_TILE_FLOATS);
    /* Narrow vectors come with smaller caches, and fewer requests to memory in flight. */
    if (has_few_weights && kernels->lanes < 16)
        model->tile_rows = (int)mbopt_min(model->tile_rows, 16);

    /* With a large model, each thread's gradients add up: better fewer threads than no memory. */
    for (int limit = mbopt_cpu_thread_limit(options);; limit /= 2) {
        choose_threads(workspace, limit, batch_size);
        workspace->pool.bytes = 0;
        lay_out(workspace, batch_size);
        if (workspace->step_threads == 1 || workspace->pool.bytes < SMALL_WORKSPACE ||
            (int64_t)workspace->pool.bytes < mbopt_memory_limit() / 4)
            break;
    }
    status = mbopt_pool_allocate(&workspace->pool, &model->problem);
    if (status)
        return status;
    /* A thread with few columns touches only the start of each of its arrays. */
    if (workspace->pool.bytes >= SMALL_WORKSPACE)
        madvise(workspace->pool.pages, workspace->pool.bytes, MADV_NOHUGEPAGE);
    lay_out(workspace, batch_size);

    for (int64_t j = 0; j < features; j++) {
        model->shift[j] = problem->shift ? problem->shift[j] : 0.0f;
        model->scale[j] = problem->scale ? problem->scale[j] : 1.0f;
        model->shift_mask |= model->shift[j] == 0.0f ? 0 : -1;
    }
    model->bias[features % kernels->lanes] = problem->intercept ? 1.0f : 0.0f;
    return MBOPT_OK;
}

mbopt_status mbopt_workspace_add_anchors(mbopt_workspace *workspace)
{
    const mbopt_problem *problem = &workspace->model.problem;
    const int64_t bytes = problem->rows.count * problem->outputs * (int64_t)sizeof(float);
    if (bytes < SMALL_WORKSPACE || bytes < mbopt_memory_limit())
        workspace->model.anchors = mbopt_pages_alloc(bytes);
    workspace->anchor_bytes = bytes;
    if (workspace->model.anchors)
        return MBOPT_OK;
    return mbopt_fail(MBOPT_ERR_MEMORY,
                      "no memory for the %" PRId64 " x %d slopes that svrg keeps (%.1f GB)",
                      problem->rows.count, problem->outputs, 1e-9 * (double)bytes);
}

void mbopt_workspace_close(mbopt_workspace *workspace)
{
    mbopt_pool_free(&workspace->pool);
    mbopt_pages_free(workspace->model.anchors, workspace->anchor_bytes);
    *workspace = (mbopt_workspace){0};
}

void mbopt_copy_weights(const mbopt_problem *problem, float *to, int64_t to_stride,
                        const float *from, int64_t from_stride)
{
    for (int k = 0; k < problem->outputs; k++)
        memcpy(to + k * to_stride, from + k * from_stride,
               (problem->rows.features + 1) * sizeof *to);
}

void mbopt_mean_run_sums(const mbopt_workspace *workspace, int first, int runs, double *means)
{
    for (int run = 0; run < runs; run++) {
        double sum = 0.0;
        for (int thread = 0; thread < workspace->threads; thread++)
            sum += workspace->scratch[thread].run_sums[first + run];
        means[run] = sum / (double)workspace->model.problem.rows.count;
    }
}

void mbopt_sum_gradients(const mbopt_workspace *workspace, bool moments)
{
#pragma omp parallel for num_threads(workspace->threads)
    for (int thread = 0; thread < workspace->threads; thread++)
        workspace->kernels->gradient_sums(&workspace->model, &workspace->scratch[thread],
                                          mbopt_share_start(workspace, thread),
                                          mbopt_share_start(workspace, thread + 1), moments);
}

double mbopt_mean_gradient(const mbopt_workspace *workspace, int64_t index)
{
    double sum = 0.0;
    for (int thread = 0; thread < workspace->threads; thread++)
        sum += workspace->scratch[thread].long_sum[index];
    return sum / (double)workspace->model.problem.rows.count;
}
