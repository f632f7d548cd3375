#pragma once

#include "kernels/grid_stride.cuh"
#include "kernels/indices.cuh"

namespace mbopt::sparse {

/* The greatest distance below `limit` at which holds() still does, as it must at 0. The time grows
 * with the logarithm of the answer. */
template <typename Holds>
__device__ int64_t gallop(int64_t limit, Holds holds)
{
    int64_t distance = 0, stride = 1;
    for (; distance + stride < limit && holds(distance + stride); stride *= 2)
        distance += stride;
    while (stride /= 2)
        distance += distance + stride < limit && holds(distance + stride) ? stride : 0;
    return distance;
}

/* Line i runs from starts[i] up to starts[i + 1]. This finds the one that has `place`, from a line
 * that is no later. */
__device__ inline int64_t line_at(const int64_t *starts, int64_t lines, int64_t from, int64_t place)
{
    return from +
           gallop(lines - from, [&](int64_t ahead) { return starts[from + ahead] <= place; });
}

constexpr int PLACES_EACH = 16;

/* Calls visit(place, line, place in the line) for every place of the lines, counted from the first.
 * A warp takes adjacent places, so long lines and empty ones cost the same. Launch it over
 * threads_for_places(). */
template <typename Visit>
__device__ void for_each_place(const int64_t *starts, int64_t lines, Visit visit)
{
    const int64_t origin = starts[0], count = starts[lines] - origin;
    for (int64_t first = (first_item() & -WARP) * PLACES_EACH; first < count;
         first += item_stride() * PLACES_EACH) {
        const int64_t end = mbopt_min(first + WARP * PLACES_EACH, count);
        int64_t line = 0;
        for (int64_t place = first + lane_index(); place < end; place += WARP) {
            line = line_at(starts, lines, line, origin + place);
            visit(place, line, origin + place - starts[line]);
        }
    }
}

inline int64_t threads_for_places(int64_t count)
{
    return mbopt_ceil_div(count, WARP * PLACES_EACH) * WARP;
}

} // namespace mbopt::sparse
