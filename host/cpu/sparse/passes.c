#include "cpu/sparse/passes.h"

#include "cpu/sparse/state.h"
#include "train/sparse_rows.h"

static void lay_out(mbopt_sparse_passes *passes)
{
    mbopt_pool *pool = &passes->pool;
    mbopt_sparse_model *model = &passes->model;
    const int64_t pitch = model->pitch, size = (passes->problem->rows.features + 1) * pitch;
    passes->scratch = mbopt_carve(pool, passes->threads, sizeof *passes->scratch);
    model->all.weights = mbopt_carve(pool, size, sizeof(float));
    for (int thread = 0; thread < passes->threads; thread++) {
        mbopt_sparse_scratch scratch = {0};
        scratch.lines = mbopt_carve(pool, MBOPT_MAX_TILE_ROWS * pitch, sizeof(float));
        scratch.scores = mbopt_carve(pool, MBOPT_MAX_TILE_ROWS * pitch, sizeof(float));
        scratch.losses = mbopt_carve(pool, pitch, sizeof(double));
        scratch.second_moments = mbopt_carve(pool, pitch, sizeof(double));
        scratch.sums = mbopt_carve(pool, size, sizeof(float));
        scratch.long_sums = mbopt_carve(pool, size, sizeof(double));
        if (passes->scratch)
            passes->scratch[thread] = scratch;
    }
}

/* Each thread has a gradient of its own, so it must have several entries for every line of that. */
mbopt_status mbopt_sparse_passes_reserve(mbopt_sparse_passes *passes, int runs)
{
    enum { ENTRIES_PER_LINE = 6, ENTRIES_TO_WAKE = 16 << 10 };
    const mbopt_problem *problem = passes->problem;
    if (passes->pool.pages && passes->model.shape.problem.outputs == runs * problem->outputs)
        return MBOPT_OK;
    mbopt_pool_free(&passes->pool);
    passes->model = mbopt_sparse_shape(problem, runs, passes->kernels->lanes);
    const int64_t work = mbopt_entry_count(&problem->rows) + ENTRIES_PER_LINE * problem->rows.count;
    passes->threads = (int)mbopt_max(
        1, mbopt_min(passes->most_threads,
                     work / (ENTRIES_TO_WAKE + ENTRIES_PER_LINE * problem->rows.features)));
    lay_out(passes);
    const mbopt_status status = mbopt_pool_allocate(&passes->pool, &passes->model.shape.problem);
    if (!status)
        lay_out(passes);
    return status;
}

static int64_t share_start(const mbopt_sparse_passes *passes, int thread)
{
    return passes->problem->rows.count * thread / passes->threads;
}

static void lay_down(const mbopt_sparse_model *model, const float *weights, int64_t first,
                     int64_t end)
{
    const int64_t size = model->shape.problem.rows.features + 1, pitch = model->pitch;
    for (int k = 0; k < model->shape.problem.outputs; k++)
        for (int64_t j = first; j < end; j++)
            model->all.weights[j * pitch + k] = weights[k * size + j];
}

/* Moves lines `first` to `end` - 1 of every thread's sums into the means. */
static void pick_up(const mbopt_sparse_passes *passes, int64_t first, int64_t end,
                    double *gradients)
{
    const mbopt_sparse_model *model = &passes->model;
    const int64_t features = passes->problem->rows.features, pitch = model->pitch;
    const double per_row = 1.0 / (double)passes->problem->rows.count;
    for (int thread = 0; thread < passes->threads; thread++) {
        const mbopt_sparse_scratch *scratch = &passes->scratch[thread];
        const bool carried =
            end > features ||
            share_start(passes, thread + 1) - share_start(passes, thread) > model->short_rows;
        for (int k = 0; k < model->shape.problem.outputs; k++) {
            double *means = gradients + k * (features + 1);
            for (int64_t j = first; j < end; j++)
                means[j] = (thread ? means[j] : 0.0) +
                           per_row * (scratch->sums[j * pitch + k] +
                                      (carried ? scratch->long_sums[j * pitch + k] : 0.0));
        }
        memset(scratch->sums + first * pitch, 0, (end - first) * pitch * sizeof(float));
        if (carried)
            memset(scratch->long_sums + first * pitch, 0, (end - first) * pitch * sizeof(double));
    }
}

static void pass_over_rows(const mbopt_sparse_passes *passes, const float *weights,
                           mbopt_pass_depth depth, double *gradients)
{
    enum { LINES = MBOPT_TRANSPOSED_LINES };
    const mbopt_sparse_model *model = &passes->model;
    const mbopt_problem *problem = &model->shape.problem;
    const int64_t features = problem->rows.features;
    for (int k = 0; k < problem->outputs; k++) {
        const float *own = weights + k * (features + 1);
        model->all.weights[features * model->pitch + k] =
            (float)((problem->intercept ? own[features] : 0.0) - mbopt_offset_score(problem, own));
    }
#pragma omp parallel num_threads(passes->threads)
    {
#pragma omp for
        for (int64_t first = 0; first < features; first += LINES)
            lay_down(model, weights, first, mbopt_min(first + LINES, features));
#pragma omp for
        for (int thread = 0; thread < passes->threads; thread++)
            passes->kernels->sparse->pass(model, &passes->scratch[thread],
                                          share_start(passes, thread),
                                          share_start(passes, thread + 1), depth);
#pragma omp for nowait
        for (int64_t first = 0; first < (gradients ? features + 1 : 0); first += LINES)
            pick_up(passes, first, mbopt_min(first + LINES, features + 1), gradients);
    }
    for (int k = 0; gradients && k < problem->outputs; k++, gradients += features + 1) {
        for (int64_t j = 0; problem->offsets && j < features; j++)
            gradients[j] -= problem->offsets[j] * gradients[features];
        gradients[features] *= problem->intercept;
    }
}

mbopt_status mbopt_sparse_pass(mbopt_sparse_passes *passes, const mbopt_pass *pass)
{
    double *gradients = pass->gradients, *second_moments = pass->second_moments;
    const int count = pass->count;
    const int64_t size = mbopt_weight_count(passes->problem);
    const mbopt_pass_depth depth = second_moments ? MBOPT_SECOND_MOMENTS
                                   : gradients    ? MBOPT_GRADIENTS
                                                  : MBOPT_ONLY_LOSSES;
    const int most_runs = mbopt_sparse_runs_in_line(passes->problem);
    for (int64_t first = 0; first < count; first += most_runs) {
        const int runs = (int)mbopt_min(most_runs, count - first);
        const mbopt_status status = mbopt_sparse_passes_reserve(passes, runs);
        if (status)
            return status;
        passes->model.shape.problem.delta = mbopt_pass_delta(pass, passes->problem->delta);
        pass_over_rows(passes, pass->weights + first * size, depth,
                       gradients ? gradients + first * size : NULL);
        for (int run = 0; run < runs; run++) {
            double loss = 0.0, moment = 0.0;
            for (const mbopt_sparse_scratch *own = passes->scratch;
                 own < passes->scratch + passes->threads; own++) {
                loss += own->losses[run];
                moment += own->second_moments[run];
                own->losses[run] = own->second_moments[run] = 0.0;
            }
            pass->losses[first + run] = loss / (double)passes->problem->rows.count;
            if (second_moments)
                second_moments[first + run] = moment / (double)passes->problem->rows.count;
        }
    }
    return MBOPT_OK;
}
