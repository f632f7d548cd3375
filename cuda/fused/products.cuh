/* The arithmetic on a tile. N is the number of outputs in a group: 1, or OUTPUT_GROUP. */
#pragma once

#include "fused/plan.h"
#include "kernels/step_math.cuh"

namespace mbopt {

/* Calls emit(part, row, group, scores) for every part of every row's scores.
 * Split: 2^score_bits threads share ROWS rows and one group, and take the quads in turn. Each warp
 *        among them gives one part. A thread's rows lie far apart, so that neighbouring threads
 *        read neighbouring rows, which the pitch puts in different banks. */
template <int ROWS, int N, typename Emit>
__device__ void score_tile(const FusedPlan &plan, const Quad *tile, const Quad *weights, int quads,
                           int groups, Emit emit)
{
    const int lanes = 1 << plan.score_bits, lane = threadIdx.x & (lanes - 1);
    const int row_sets = (plan.tile_rows + ROWS - 1) / ROWS, units = row_sets * groups;
#pragma unroll 1
    for (int thread = threadIdx.x; (thread & -WARP) >> plan.score_bits < units;
         thread += blockDim.x) {
        const int unit = min(thread >> plan.score_bits, units - 1); // spare lanes still shuffle
        const int group = N == 1 ? 0 : unit / row_sets, first_row = unit - group * row_sets;
        const Quad *own_weights = weights + group * N * quads;
        float sums[ROWS * N] = {};
#pragma unroll 1
        for (int quad = lane; quad < quads; quad += lanes) {
            Quad w[N];
#pragma unroll
            for (int k = 0; k < N; k++)
                w[k] = own_weights[k * quads + quad];
#pragma unroll
            for (int i = 0; i < ROWS; i++) {
                const Quad x =
                    tile[min(first_row + i * row_sets, plan.tile_rows - 1) * plan.pitch + quad];
#pragma unroll
                for (int j = 0; j < 4 * N; j++)
                    sums[i * N + j % N] += w[j % N].at[j / N] * x.at[j / N];
            }
        }
        sum_across_lanes(sums, lanes);
        if (lane % WARP != 0 || thread >> plan.score_bits >= units)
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
    int set, first_item, item_step;

    __device__ GradientShare(const FusedPlan &plan, int items)
    {
        item_step = plan.gradient_sets > 1 ? max(items, 1) : blockDim.x;
        set = threadIdx.x / item_step;
        first_item = set < plan.gradient_sets ? threadIdx.x % item_step : items;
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
#pragma unroll 2
        for (int row = share.set; row < plan.tile_rows; row += plan.gradient_sets) {
            const Quad x = tile[row * plan.pitch + quad];
            const Floats<N> slope = slopes[row * groups + group];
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

template <typename T>
__device__ T sum_parts(const T *parts, int first, int step, int count, int stride)
{
    T sum = {};
#pragma unroll 4
    for (int part = first; part < count; part += step)
        sum += parts[part * stride];
    return sum;
}

/* Adds up parts[part * stride + i] over the parts, in a fixed order, for each i below `count`.
 * 2^bits lanes share an item, and each of them then calls visit(i, sum, lane). */
template <typename T, typename Visit>
__device__ void for_each_sum(const T *parts, int part_count, int stride, int count, int bits,
                             Visit visit)
{
    const int lanes = 1 << bits, lane = threadIdx.x & (lanes - 1);
#pragma unroll 1
    for (int thread = threadIdx.x; (thread & -WARP) >> bits < count; thread += blockDim.x) {
        const int i = thread >> bits;
        T sum = sum_parts(parts + i, lane, lanes, i < count ? part_count : 0, stride);
        sum_across_lanes(sum.at, lanes);
        if (i < count)
            visit(i, sum, lane);
    }
}

} // namespace mbopt
