/* Turns a tile's scores into the slopes of the loss, in place, a vector of rows at a time. */
#pragma once

#include "cpu/simd/tile.h"

MBOPT_INLINE vec top_scores(int outputs, const float *scores)
{
    vec top = VEC(scores);
    for (int k = 1; k < outputs; k++) {
        const vec z = VEC(scores + k * SCORE_STRIDE);
        top = select_lanes(z > top, z, top);
    }
    return top;
}

MBOPT_INLINE vec bounded_exps(vec x)
{
    float values[LANES];
    memcpy(values, &x, sizeof x);
#pragma omp simd
    for (int i = 0; i < LANES; i++)
        values[i] = mbopt_bounded_exp(values[i]);
    return load_floats(values);
}

MBOPT_INLINE void softmax_slopes(int outputs, const float *restrict targets, float *restrict scores)
{
    const vec top = top_scores(outputs, scores);
    vec sum = {0};
    for (float *z = scores; z < scores + outputs * SCORE_STRIDE; z += SCORE_STRIDE)
        sum += VEC(z) = bounded_exps(VEC(z) - top);
    float total[LANES];
    memcpy(total, &sum, sizeof sum);
    for (int k = 0; k < outputs; k++) {
        float *z = scores + k * SCORE_STRIDE;
#pragma omp simd
        for (int i = 0; i < LANES; i++)
            z[i] = mbopt_softmax_slope(z[i], total[i], targets[i], k);
    }
}

MBOPT_INLINE void separate_slopes(mbopt_loss loss, float delta, int outputs,
                                  const float *restrict targets, float *restrict scores)
{
    for (int k = 0; k < outputs; k++) {
        float *z = scores + k * SCORE_STRIDE;
#pragma omp simd
        for (int i = 0; i < LANES; i++)
            z[i] = mbopt_loss_slope(loss, z[i], mbopt_output_target(loss, targets[i], k, outputs),
                                    delta);
    }
}

/* One vector of rows, for one run. */
MBOPT_INLINE void vector_slopes(const mbopt_cpu_model *model, const float *targets, float *scores)
{
    const mbopt_problem *problem = &model->problem;
    if (mbopt_loss_is_softmax(problem->loss, model->run_outputs)) {
        softmax_slopes(model->run_outputs, targets, scores);
        return;
    }
    switch (problem->loss) {
#define CASE(id, ...)                                                                              \
    case MBOPT_LOSS_##id:                                                                          \
        separate_slopes(MBOPT_LOSS_##id, problem->delta, model->run_outputs, targets, scores);     \
        break;
        MBOPT_LOSSES(CASE)
#undef CASE
    }
}

/* Each row's slopes are multiplied by its weight, unless `row_weights` is NULL. Lanes past `count`
 * are worked on too, so that and `targets` must be set up to a whole vector. */
MBOPT_INLINE void slopes_tile(const mbopt_cpu_model *model, const float *targets,
                              const float *row_weights, int count, float *scores)
{
    for (int k = 0; k < model->problem.outputs; k += model->run_outputs)
        for (int i = 0; i < count; i += LANES)
            vector_slopes(model, targets + i, scores + k * SCORE_STRIDE + i);
    for (int k = 0; row_weights && k < model->problem.outputs; k++)
        for (int i = 0; i < count; i += LANES)
            VEC(scores + k * SCORE_STRIDE + i) *= load_floats(row_weights + i);
}

/* One row's softmax, on its adjacent scores. */
static inline void adjacent_softmax_slopes(int outputs, float target, float *scores)
{
    float top = scores[0], total = 0.0f;
    for (int k = 1; k < outputs; k++)
        top = scores[k] > top ? scores[k] : top;
    for (int k = 0; k < outputs; k += LANES) {
        const int count = (int)mbopt_min(LANES, outputs - k);
        const vec shares = bounded_exps(load_few_floats(scores + k, count) - top);
        for (int i = 0; i < count; i++)
            total += scores[k + i] = shares[i];
    }
    for (int k = 0; k < outputs; k++)
        scores[k] = mbopt_softmax_slope(scores[k], total, target, k);
}

MBOPT_INLINE void unweighted_row_slopes(const mbopt_cpu_model *model, int all_outputs, float target,
                                        float *scores)
{
    const mbopt_problem *problem = &model->problem;
    const int outputs = all_outputs == 1 ? 1 : model->run_outputs;
    if (outputs == 1 && all_outputs > 1) { /* the runs stand in for rows */
        const vec targets = (vec){0} + target;
        for (int run = 0; run < all_outputs; run += LANES)
            vector_slopes(model, (const float *)&targets, scores + run);
        return;
    }
    const bool softmax = mbopt_loss_is_softmax(problem->loss, outputs);
    for (float *z = scores; z < scores + all_outputs; z += outputs) {
        if (softmax)
            adjacent_softmax_slopes(outputs, target, z);
        for (int k = 0; !softmax && k < outputs; k++)
            z[k] = mbopt_loss_slope(problem->loss, z[k],
                                    mbopt_output_target(problem->loss, target, k, outputs),
                                    problem->delta);
    }
}

/* slopes_tile() for one row, whose `all_outputs` scores are adjacent. */
MBOPT_INLINE void row_slopes(const mbopt_cpu_model *model, int all_outputs, float target,
                             const float *row_weight, float *scores)
{
    unweighted_row_slopes(model, all_outputs, target, scores);
    for (int k = 0; row_weight && k < all_outputs; k++)
        scores[k] *= *row_weight;
}

/* These two give the `row_weights` of some rows: a copy in `room`, which holds a tile's, or NULL.
 */
MBOPT_INLINE const float *gather_row_weights(const mbopt_problem *problem, const mbopt_row_id *ids,
                                             int count, float *room)
{
    if (!problem->row_weights)
        return NULL;
    memset(room, 0, MBOPT_MAX_TILE_ROWS * sizeof *room);
    for (int i = 0; i < count; i++)
        room[i] = problem->row_weights[ids[i]];
    return room;
}

MBOPT_INLINE const float *copy_row_weights(const mbopt_problem *problem, int64_t first, int count,
                                           float *room)
{
    if (!problem->row_weights)
        return NULL;
    memset(room, 0, MBOPT_MAX_TILE_ROWS * sizeof *room);
    return memcpy(room, problem->row_weights + first, count * sizeof *room);
}

MBOPT_INLINE void ask_for_row_weights(const mbopt_problem *problem, const mbopt_row_id *ids,
                                      int count)
{
    for (int i = 0; problem->row_weights && i < count; i++)
        __builtin_prefetch(problem->row_weights + ids[i]);
}
