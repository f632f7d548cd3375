/* Turns a tile's scores into the slopes of the loss, in place, a vector of rows at a time. */
#pragma once

#include "cpu/simd/tile.h"

MBOPT_INLINE void softmax_slopes(int outputs, const float *restrict targets, float *restrict scores)
{
    float top[LANES], total[LANES] = {0};
    memcpy(top, scores, sizeof top);
    for (int k = 1; k < outputs; k++) {
        const float *z = scores + k * SCORE_STRIDE;
#pragma omp simd
        for (int i = 0; i < LANES; i++)
            top[i] = z[i] > top[i] ? z[i] : top[i];
    }
    for (int k = 0; k < outputs; k++) {
        float *z = scores + k * SCORE_STRIDE;
#pragma omp simd
        for (int i = 0; i < LANES; i++) {
            z[i] = mbopt_bounded_exp(z[i] - top[i]);
            total[i] += z[i];
        }
    }
    for (int k = 0; k < outputs; k++) {
        float *z = scores + k * SCORE_STRIDE;
#pragma omp simd
        for (int i = 0; i < LANES; i++)
            z[i] = mbopt_softmax_slope(z[i], total[i], targets[i], k);
    }
}

MBOPT_INLINE void separate_slopes(mbopt_loss loss, const mbopt_problem *problem,
                                  const float *restrict targets, float *restrict scores)
{
    const int outputs = problem->outputs;
    const float delta = problem->delta;
    for (int k = 0; k < outputs; k++) {
        float *z = scores + k * SCORE_STRIDE;
#pragma omp simd
        for (int i = 0; i < LANES; i++)
            z[i] = mbopt_loss_slope(loss, z[i], mbopt_output_target(loss, targets[i], k, outputs),
                                    delta);
    }
}

/* Lanes past `count` are worked on too, so `targets` must be set up to a whole vector. */
MBOPT_INLINE void slopes_tile(const mbopt_problem *problem, const float *targets, int count,
                              float *scores)
{
    for (int i = 0; i < count; i += LANES) {
        if (mbopt_loss_is_softmax(problem->loss, problem->outputs)) {
            softmax_slopes(problem->outputs, targets + i, scores + i);
            continue;
        }
        switch (problem->loss) {
#define CASE(id, ...)                                                                              \
    case MBOPT_LOSS_##id:                                                                          \
        separate_slopes(MBOPT_LOSS_##id, problem, targets + i, scores + i);                        \
        break;
            MBOPT_LOSSES(CASE)
#undef CASE
        }
    }
}
