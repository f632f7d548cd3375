/* The arithmetic on a tile. N is the number of outputs in a group: 1, or OUTPUT_GROUP. */
#pragma once

#include "fused/tiled/limits.h"
#include "kernels/step_math.cuh"

namespace mbopt::tiled {

/* Calls emit(part, row, group, scores) for every part of every row's scores.
 * Split: 2^score_bits threads share ROWS rows and one group, and take the quads in turn. Each warp
 *        among them gives one part. A thread's rows lie far apart, so that neighbouring threads
 *        read neighbouring rows, which the pitch puts in different banks. */
template <int N, typename Emit>
__device__ void score_tile(const FusedPlan &plan, const Quad *tile, const Quad *weights, int quads,
                           int groups, Emit emit)
{
    constexpr int ROWS = ROWS_AT_ONCE;
    const int lanes = 1 << plan.tiled.score_bits, lane = thread_index() & (lanes - 1);
    const int row_sets = (plan.tile_rows + ROWS - 1) / ROWS, units = row_sets * groups;
#pragma unroll 1
    for (int thread = thread_index(); (thread & -WARP) >> plan.tiled.score_bits < units;
         thread += block_size()) {
        const int unit =
            min(thread >> plan.tiled.score_bits, units - 1); // spare lanes still shuffle
        const int group = N == 1 ? 0 : unit / row_sets, first_row = unit - group * row_sets;
        const Quad *own_weights = weights + group * N * quads, *rows[ROWS];
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            rows[i] = tile + min(first_row + i * row_sets, plan.tile_rows - 1) * plan.tiled.pitch;
        float sums[ROWS * N] = {};
#pragma unroll 1
        for (int quad = lane; quad < quads; quad += lanes) {
            Quad w[N];
#pragma unroll
            for (int k = 0; k < N; k++)
                w[k] = own_weights[k * quads + quad];
#pragma unroll
            for (int i = 0; i < ROWS; i++) {
                const Quad x = rows[i][quad];
#pragma unroll
                for (int j = 0; j < 4 * N; j++)
                    sums[i * N + j % N] += w[j % N].at[j / N] * x.at[j / N];
            }
        }
        sum_across_lanes(sums, lanes);
        if (lane % WARP != 0 || thread >> plan.tiled.score_bits >= units)
            continue;
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
            Floats<N> scores;
#pragma unroll
            for (int k = 0; k < N; k++)
                scores.at[k] = sums[i * N + k];
            if (first_row + i * row_sets < plan.tile_rows)
                emit(lane / WARP, first_row + i * row_sets, group, scores);
        }
    }
}

/* Which part of the gradient a thread sums. It takes divisions, so it is worked out once. */
struct GradientShare {
    int set, rows, first_item, item_step;

    __device__ GradientShare(const FusedPlan &plan, int items)
    {
        item_step = plan.tiled.gradient_sets > 1 ? max(items, 1) : block_size();
        set = thread_index() / item_step;
        rows = (plan.tile_rows - set + plan.tiled.gradient_sets - 1) / plan.tiled.gradient_sets;
        first_item = set < plan.tiled.gradient_sets ? thread_index() % item_step : items;
    }
};

/* Sums slope times row over the tile, into gradients[sets][groups * N][quads] or onto them.
 * Split: a thread has one quad of one group, over every `sets`-th row. */
template <int N>
__device__ void gradient_tile(const FusedPlan &plan, const GradientShare &share, const Quad *tile,
                              const Floats<N> *slopes, int quads, int groups, bool adds,
                              Quad *gradients)
{
#pragma unroll 1
    for (int item = share.first_item; item < groups * quads; item += share.item_step) {
        const int group = N == 1 ? 0 : item / quads, quad = item - group * quads;
        Quad sums[N] = {};
        const Quad *values = tile + share.set * plan.tiled.pitch + quad;
        const Floats<N> *own_slopes = slopes + share.set * groups + group;
#pragma unroll 4
        for (int i = 0; i < share.rows; i++) {
            const Quad x = values[i * plan.tiled.gradient_sets * plan.tiled.pitch];
            const Floats<N> slope = own_slopes[i * plan.tiled.gradient_sets * groups];
#pragma unroll
            for (int j = 0; j < 4 * N; j++)
                sums[j / 4].at[j % 4] += slope.at[j / 4] * x.at[j % 4];
        }
#pragma unroll
        for (int k = 0; k < N; k++) {
            Quad &total = gradients[((share.set * groups + group) * N + k) * quads + quad];
            if (adds)
                sums[k] += total;
            total = sums[k];
        }
    }
}

} // namespace mbopt::tiled
