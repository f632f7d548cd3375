#include "cpu/workspace.h"

#include <inttypes.h>
#include <omp.h>

#include <string.h>

#include "core/error.h"
#include "core/memory.h"

int mbopt_cpu_thread_limit(const mbopt_options *options)
{
    return options->threads == MBOPT_AUTO ? omp_get_max_threads() : options->threads;
}

double mbopt_cpu_row_seconds(const mbopt_problem *problem)
{
    return 4e-9 + (double)problem->rows.features * (0.1e-9 + 0.03e-9 * problem->outputs);
}

int mbopt_tile_rows(int64_t width, int64_t floats)
{
    int rows = MBOPT_MAX_TILE_ROWS;
    while (rows > 4 && rows * width > floats)
        rows /= 2;
    return rows;
}

/* Hands out consecutive arrays. With no pages yet, it only adds up their sizes. */
static void *carve(mbopt_workspace *workspace, int64_t count, size_t size)
{
    enum { ALIGNMENT = 128 }; /* no two threads share a line, or a pair fetched together */
    void *start = workspace->pages ? (char *)workspace->pages + workspace->bytes : NULL;
    workspace->bytes += mbopt_round_up(count * (int64_t)size, ALIGNMENT);
    return start;
}

static void lay_out(mbopt_workspace *workspace, int64_t batch_size)
{
    mbopt_cpu_model *model = &workspace->model;
    const int outputs = model->problem.outputs;
    const int64_t width = model->width, weights = outputs * width;
    const int64_t state = batch_size ? weights : width;
    workspace->bytes = 0;
    workspace->scratch = carve(workspace, workspace->threads, sizeof *workspace->scratch);
    workspace->arrivals = carve(workspace, workspace->threads, sizeof *workspace->arrivals);
    model->shift = carve(workspace, width, sizeof(float));
    model->scale = carve(workspace, width, sizeof(float));
    model->bias = carve(workspace, 2 * workspace->kernels->lanes, sizeof(float));
    model->weights = carve(workspace, weights, sizeof(float));
    model->velocity = carve(workspace, state, sizeof(float));
    model->squares = carve(workspace, state, sizeof(float));
    for (int thread = 0; thread < workspace->threads; thread++) {
        mbopt_cpu_scratch scratch = {0};
        scratch.tile = carve(workspace, mbopt_max(model->tile_rows * width, MBOPT_L2_TILE_FLOATS),
                             sizeof(float));
        scratch.scores = carve(workspace, (int64_t)outputs * MBOPT_MAX_TILE_ROWS, sizeof(float));
        scratch.gradient = carve(workspace, state, sizeof(float));
        for (int turn = 0; turn < 2; turn++)
            scratch.posted[turn] = carve(workspace, state, sizeof(float));
        scratch.copy = carve(workspace, 3 * state, sizeof(float));
        if (batch_size > MBOPT_SHORT_SUM_ROWS)
            scratch.long_sum = carve(workspace, weights, sizeof(double));
        if (workspace->scratch)
            workspace->scratch[thread] = scratch;
    }
}

/* Threads for passes over the rows or for steps, whichever can use more. Waking one costs about
 * as much as 20 microseconds of work. */
static int choose_threads(const mbopt_problem *problem, const mbopt_options *options,
                          int64_t batch_size)
{
    const double rows = (double)mbopt_max(problem->rows.count, batch_size);
    const double worthwhile = rows * mbopt_cpu_row_seconds(problem) / 20e-6;
    return (int)fmax(1.0, fmin(worthwhile, mbopt_cpu_thread_limit(options)));
}

mbopt_status mbopt_workspace_open(const mbopt_problem *problem, const mbopt_options *options,
                                  int64_t batch_size, mbopt_workspace *workspace)
{
    const mbopt_cpu_kernels *kernels = mbopt_cpu_kernels_for(options->simd);
    *workspace =
        (mbopt_workspace){kernels, .threads = choose_threads(problem, options, batch_size)};
    if (!kernels)
        return mbopt_fail(MBOPT_ERR_DEVICE,
                          "this processor lacks the instruction set asked for; its best is %s",
                          mbopt_cpu_kernels_for(MBOPT_SIMD_AUTO)->name);
    const int64_t features = problem->rows.features;
    mbopt_cpu_model *model = &workspace->model;
    model->problem = *problem;
    model->width = mbopt_round_up(features + 1, kernels->lanes);
    /* Several outputs do so much work per value that it pays to spread each sweep of their weights
     * over more rows. */
    model->tile_rows = mbopt_tile_rows(model->width, problem->outputs == 1 ? MBOPT_L1_TILE_FLOATS
                                                                           : MBOPT_L2_TILE_FLOATS);

    lay_out(workspace, batch_size);
    workspace->pages = mbopt_pages_alloc(workspace->bytes);
    if (!workspace->pages)
        return mbopt_fail(MBOPT_ERR_MEMORY,
                          "no memory for %d threads to work on %d x %" PRId64 " weights (%.1f GB)",
                          workspace->threads, problem->outputs, features,
                          1e-9 * (double)workspace->bytes);
    lay_out(workspace, batch_size);

    for (int64_t j = 0; j < features; j++) {
        model->shift[j] = problem->shift ? problem->shift[j] : 0.0f;
        model->scale[j] = problem->scale ? problem->scale[j] : 1.0f;
    }
    model->bias[features % kernels->lanes] = problem->intercept ? 1.0f : 0.0f;
    return MBOPT_OK;
}

void mbopt_workspace_close(mbopt_workspace *workspace)
{
    mbopt_pages_free(workspace->pages, workspace->bytes);
}

void mbopt_copy_weights(const mbopt_problem *problem, float *to, int64_t to_stride,
                        const float *from, int64_t from_stride)
{
    for (int k = 0; k < problem->outputs; k++)
        memcpy(to + k * to_stride, from + k * from_stride,
               (problem->rows.features + 1) * sizeof *to);
}
