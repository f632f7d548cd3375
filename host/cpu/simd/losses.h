/* The losses of a tile's rows, from their scores. */
#pragma once

#include "cpu/simd/slopes.h"

MBOPT_INLINE double softmax_loss_sum(int outputs, const float *restrict targets,
                                     const float *restrict row_weights, int count,
                                     const float *restrict scores)
{
    const vec top = top_scores(outputs, scores);
    vec own = {0}, others = {0}, tie = {0}; /* a top score's share counts from the second on */
    for (int k = 0; k < outputs; k++) {
        const vec z = VEC(scores + k * SCORE_STRIDE);
        const vec shares = bounded_exps(z - top);
        own = select_lanes(load_floats(targets) == (float)k, z, own);
        others += select_lanes(z == top, tie, shares);
        tie = select_lanes(z == top, (vec){0} + 1.0f, tie);
    }
    const vec parts[] = {top, others, own};
    const float *lanes = (const float *)parts;
    double sum = 0.0;
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < count; i++)
        sum +=
            row_weights[i] * mbopt_softmax_loss(lanes[i], lanes[LANES + i], lanes[2 * LANES + i]);
    return sum;
}

MBOPT_INLINE double separate_loss_sum(mbopt_loss loss, float delta, int outputs,
                                      const float *targets, const float *row_weights, int count,
                                      const float *scores)
{
    double sum = 0.0;
    for (int k = 0; k < outputs; k++) {
#pragma omp simd reduction(+ : sum)
        for (int i = 0; i < count; i++)
            sum += row_weights[i] *
                   mbopt_loss_value(loss, scores[k * SCORE_STRIDE + i],
                                    mbopt_output_target(loss, targets[i], k, outputs), delta);
    }
    return sum;
}

/* One run's loss on a tile. `targets` must be set up to a whole vector; `row_weights` may be NULL.
 */
static double loss_sum(const mbopt_cpu_model *model, const float *targets, const float *row_weights,
                       int count, const float *scores)
{
    static const float ones[] = {[0 ... MBOPT_MAX_TILE_ROWS - 1] = 1.0f};
    if (!row_weights)
        row_weights = ones;
    const mbopt_problem *problem = &model->problem;
    const int outputs = model->run_outputs;
    double sum = 0.0;
    if (mbopt_loss_is_softmax(problem->loss, outputs)) {
        for (int i = 0; i < count; i += LANES)
            sum += softmax_loss_sum(outputs, targets + i, row_weights + i,
                                    (int)mbopt_min(LANES, count - i), scores + i);
        return sum;
    }
    switch (problem->loss) {
#define CASE(id, ...)                                                                              \
    case MBOPT_LOSS_##id:                                                                          \
        sum = separate_loss_sum(MBOPT_LOSS_##id, problem->delta, outputs, targets, row_weights,    \
                                count, scores);                                                    \
        break;
        MBOPT_LOSSES(CASE)
#undef CASE
    }
    return sum;
}
