/* Sums over parts that other threads or other members have left in memory, in a fixed order. */
#pragma once

#include "kernels/step_math.cuh"

namespace mbopt {

/* Parts first, first + step, ... below `count`, which lie `stride` apart. */
template <typename T>
__device__ T sum_parts(const T *parts, int first, int step, int count, int stride)
{
    constexpr int AT_ONCE = 4; // loads in flight
    T sum = {};
#pragma unroll 1
    for (; first < count; first += AT_ONCE * step) {
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) { // a spare load costs less than a branch around it
            const T part = parts[min(first + i * step, count - 1) * stride];
            if (first + i * step < count)
                sum += part;
        }
    }
    return sum;
}

/* Adds up parts[part * stride + i] over the parts, for each i below `count`.
 * 2^bits lanes share an item, and each of them then calls visit(i, sum, lane). */
template <typename T, typename Visit>
__device__ void for_each_sum(const T *parts, int part_count, int stride, int count, int bits,
                             Visit visit)
{
    const int lanes = 1 << bits, lane = thread_index() & (lanes - 1);
#pragma unroll 1
    for (int thread = thread_index(); (thread & -WARP) >> bits < count; thread += block_size()) {
        const int i = thread >> bits;
        T sum = sum_parts(parts + i, lane, lanes, i < count ? part_count : 0, stride);
        sum_across_lanes(sum.at, lanes);
        if (i < count)
            visit(i, sum, lane);
    }
}

} // namespace mbopt
