/* Every product with sparse rows is a sum over each *segment* of a flat list of entries: over each
 * row for the scores, and over each feature for a gradient. A list is cut into *tiles* of about
 * equal length, whatever the lengths of its segments, and a warp sums a tile. */
#pragma once

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "math/inline.h"

namespace mbopt::sparse {

struct alignas(8) Entry {
    uint32_t index; // of what the value is multiplied by: a feature's weight, or a row's slope
    float value;
};

struct alignas(8) Label {
    float target, weight;
};

/* Either whole segments, or one of the adjacent `parts` of a long one. */
struct alignas(16) Tile {
    int64_t begin, end;
    uint32_t segment; // the first
    int part, parts;  // 0 parts for whole segments
};

/* A list is multiplied by `count` columns at once: the outputs of some runs. Adjacent lanes of a
 * warp take a *group* of adjacent columns, and the warp takes as many entries a *round* as it then
 * has lanes for. */
struct Columns {
    int count, groups;
    int lane_bits; // a group has 2^lane_bits columns
};

constexpr int WARP_BITS = 5;

/* The rounds whose loads are in flight together. */
constexpr int ROUNDS_PER_TRIP = 4;

/* The fewest bits of a lane's number that give each of `count` things a lane, or all of them. */
MBOPT_INLINE int lane_bits_for(int count)
{
    int bits = 0;
    while (bits < WARP_BITS && 1 << bits < count)
        bits++;
    return bits;
}

inline Columns make_columns(int count)
{
    const int bits = count == 1 ? 0 : lane_bits_for(std::max(count, ROUNDS_PER_TRIP));
    return {count, static_cast<int>(mbopt_ceil_div(count, 1 << bits)), bits};
}

MBOPT_INLINE int entries_per_round(const Columns &columns)
{
    return 1 << (WARP_BITS - columns.lane_bits);
}

/* Line `index` of an array of floats. A pitch in bytes makes that one multiply-add. */
template <typename Float>
__host__ __device__ Float *line_of(Float *lines, uint32_t index, uint32_t pitch)
{
    using Byte = std::conditional_t<std::is_const_v<Float>, const char, char>;
    const auto bytes = static_cast<uint32_t>(pitch * sizeof(Float));
    return reinterpret_cast<Float *>(reinterpret_cast<Byte *>(lines) + uint64_t{index} * bytes);
}

/* Where the parts of long segments meet. */
struct Meeting {
    float *sums;        // [tiles][columns]
    unsigned *arrivals; // [tiles][groups], which are 0 between products
};

} // namespace mbopt::sparse
