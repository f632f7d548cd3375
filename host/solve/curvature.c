#include "solve/curvature.h"

#include <float.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/threads.h"
#include "cpu/cpu.h"
#include "cpu/kernels.h"
#include "data/card_rows.h"
#include "math/loss.h"
#include "solve/blocks.h"
#include "train/sparse_rows.h"

mbopt_status mbopt_curvature_open(const mbopt_problem *problem, const mbopt_options *options,
                                  mbopt_curvature *curvature)
{
    *curvature = (mbopt_curvature){problem, options, calloc(problem->outputs, sizeof(double)),
                                   calloc(problem->rows.features + 1, sizeof(float)),
                                   .spreads = calloc(problem->rows.features + 1, sizeof(float))};
    return curvature->levels && curvature->centres && curvature->spreads ? MBOPT_OK
                                                                         : MBOPT_NO_MEMORY_TO_SOLVE;
}

void mbopt_curvature_close(mbopt_curvature *curvature)
{
    free(curvature->levels);
    free(curvature->centres);
    free(curvature->spreads);
    free(curvature->factors);
}

/* For `count` of every `step`-th row, from row `first`. */
static mbopt_status score(const mbopt_curvature *curvature, const float *weights, int64_t step,
                          int64_t first, int64_t count, float *scores)
{
    mbopt_problem some = *curvature->problem;
    some.rows = mbopt_rows_from(&some.rows, first, count);
    some.rows.stride *= step;
    some.targets = some.row_weights = NULL;
    if (some.rows.on_card)
        return mbopt_card()->scores(&some, weights, scores);
    if (!some.rows.starts)
        return mbopt_cpu_scores(&some, curvature->options, weights, scores);
    const int64_t features = some.rows.features;
    double *origins = calloc(some.outputs, sizeof *origins);
    if (!origins)
        return MBOPT_NO_MEMORY_TO_SOLVE;
    for (int k = 0; k < some.outputs; k++) {
        const float *own = weights + k * (features + 1);
        origins[k] = own[features] - mbopt_offset_score(&some, own);
    }
    mbopt_cpu_sparse_scores(&some.rows, curvature->options, some.outputs, weights, features + 1,
                            origins, scores);
    free(origins);
    return MBOPT_OK;
}

/* Replaces a row's scores by its bends, and returns their mean. */
static float bend_row(const mbopt_problem *problem, float delta, int64_t row, float *scores)
{
    const int outputs = problem->outputs;
    const bool softmax = mbopt_loss_is_softmax(problem->loss, outputs);
    const float total = softmax ? mbopt_softmax_shares(scores, outputs) : 0.0f;
    const float weight = mbopt_row_weight(problem, row);
    float sum = 0.0f;
    for (int k = 0; k < outputs; k++) {
        const float y = mbopt_output_target(problem->loss, problem->targets[row], k, outputs);
        scores[k] = weight * (softmax ? mbopt_softmax_bend(scores[k], total)
                                      : mbopt_loss_bend(problem->loss, scores[k], y, delta));
        sum += scores[k];
    }
    return sum / (float)outputs;
}

/* With more features than rows, the optimum lies in the span of the rows, and only the penalty
 * pulls the weights back there. Steps that treat the lesser features alike stay near it. How much
 * spread makes a feature lesser is the fixed point of e = 2 sum(min(spread, e)) / rows. */
static float find_even_spread(const mbopt_curvature *curvature)
{
    const mbopt_rows *rows = &curvature->problem->rows;
    const int64_t count = mbopt_all_rows(curvature->problem);
    float even = 2 * rows->features > count ? FLT_MAX : 0.0f, before = INFINITY;
    while (even > 0.0f && even < 0.8f * before) {
        double sum = 0.0;
#pragma omp simd reduction(+ : sum)
        for (int64_t j = 0; j < rows->features; j++)
            sum += curvature->spreads[j] < even ? curvature->spreads[j] : even;
        before = even;
        even = (float)fmin(2.0 * sum / (double)count, FLT_MAX);
    }
    return even;
}

/* Whole blocks need every output's bends; otherwise a slab of them at a time is enough. */
mbopt_status mbopt_curvature_find(mbopt_curvature *curvature, const float *weights, float smoothing,
                                  mbopt_effort effort)
{
    enum { SLAB_SCORES = 1 << 20 };
    const mbopt_problem *problem = curvature->problem;
    const int outputs = problem->outputs;
    const mbopt_row_run run = mbopt_rows_by_step(problem, effort.row_step);
    const int64_t step = run.step, count = run.count;
    const int64_t slab =
        effort.whole ? count : mbopt_min(count, mbopt_ceil_div(SLAB_SCORES, outputs));
    float *bends = calloc(slab * outputs + count + 1, sizeof *bends);
    if (!bends)
        return MBOPT_NO_MEMORY_TO_SOLVE;
    float *means = bends + slab * outputs;
    const float delta = smoothing > 0.0f ? smoothing : problem->delta;
    for (int k = 0; k < outputs; k++)
        curvature->levels[k] = 0.0;
    mbopt_status status = MBOPT_OK;
    for (int64_t first = 0; !status && first < count; first += slab) {
        const int64_t rows = mbopt_min(slab, count - first);
        const int64_t row = run.first_row + first * step;
        status = score(curvature, weights, step, row, rows, bends);
        for (int64_t i = 0; i < rows; i++) {
            means[first + i] = bend_row(problem, delta, row + i * step, bends + i * outputs);
            for (int k = 0; k < outputs; k++)
                curvature->levels[k] += bends[i * outputs + k];
        }
    }
    if (!status)
        status = mbopt_ranks_reduce(problem->ranks, MBOPT_ADD_DOUBLES, curvature->levels, outputs);
    double mean = 0.0;
    for (int k = 0; k < outputs; k++) {
        curvature->levels[k] = fmax(curvature->levels[k] / (double)run.all, 1e-30);
        mean += curvature->levels[k] / outputs;
    }
    if (!status)
        status = mbopt_find_moments(curvature, (mbopt_bends){means, 1, run, mean}, effort.picks);
    curvature->even_spread = find_even_spread(curvature);
    if (!status && effort.whole)
        status =
            mbopt_find_factors(curvature, (mbopt_bends){bends, outputs, run, mean}, effort.picks);
    free(bends);
    return status;
}

typedef struct {
    const mbopt_curvature *curvature;
    float *vector;
} solving;

/* Centres the features' part and, for a diagonal block, divides it. Sums what that moves the mean
 * score by. */
MBOPT_WIDE_LOOPS static mbopt_sums centre_part(const void *context, mbopt_part part)
{
    const mbopt_curvature *curvature = ((const solving *)context)->curvature;
    float *restrict x = ((const solving *)context)->vector + part.line;
    const float *centres = curvature->centres, *spreads = curvature->spreads;
    const float level = (float)curvature->levels[part.output],
                l2 = (float)curvature->options->l2 + level * curvature->even_spread;
    const float intercept = x[curvature->problem->rows.features];
    const bool divides = !curvature->factors;
    const int64_t end = part.penalised ? part.end - part.line : 0;
    double moved = 0.0;
#pragma omp simd reduction(+ : moved) simdlen(16)
    for (int64_t j = part.first - part.line; j < end; j++) {
        const float bend = level * spreads[j] + l2;
        x[j] = (x[j] - centres[j] * intercept) / (divides && bend > 1e-30f ? bend : 1.0f);
        moved += centres[j] * x[j];
    }
    return (mbopt_sums){.a = moved};
}

static int threads_to_solve(const mbopt_curvature *curvature, const mbopt_space *space)
{
    enum { PRODUCTS_TO_WAKE = 64 << 10 };
    const int64_t size = mbopt_triangle_size(space->features + 1);
    return (int)mbopt_min(mbopt_thread_limit(curvature->options->threads),
                          mbopt_min(space->outputs, 1 + space->outputs * size / PRODUCTS_TO_WAKE));
}

void mbopt_curvature_solve(const mbopt_curvature *curvature, const mbopt_space *space,
                           float *vector)
{
    const int64_t features = space->features, size = mbopt_triangle_size(features + 1);
    mbopt_space apart = *space;
    apart.coupled = false;
    mbopt_space_sweep(&apart, centre_part, &(solving){curvature, vector});
    if (!curvature->factors) {
        for (int64_t k = 0, i = features; k < space->outputs; k++, i += features + 1)
            vector[i] = (float)(vector[i] / curvature->levels[k] - apart.sums[k].a);
        return;
    }
    const mbopt_cpu_kernels *kernels = mbopt_cpu_kernels_for(curvature->options->simd);
#pragma omp parallel for num_threads(threads_to_solve(curvature, space))
    for (int k = 0; k < space->outputs; k++) {
        float *x = vector + k * (features + 1);
        kernels->solve_factorised(curvature->factors + k * size, features + 1, x);
        double moved = 0.0;
        for (int64_t j = 0; j < features; j++)
            moved += (double)curvature->centres[j] * x[j];
        x[features] = (float)(x[features] - moved);
    }
}
