/* The sum over each segment of a list, for several columns, in an order that the tiles fix.
 *
 * A *product* says what is summed for one column:
 *
 *     Term term(int64_t place)                 the same for every column
 *     float factor(uint32_t index)             without branches, so that several loads overlap
 *     void finish(uint32_t segment, float sum) called once, by one thread
 *     static bool KEYED                        whether terms name their segments; else those are
 *                                              counted, so none within a tile may be empty */
#pragma once

#include "kernels/indices.cuh"
#include "sparse/lists/list.h"

namespace mbopt::sparse {

struct Term {
    uint32_t index;
    float value;
    bool ends; // its segment
    uint32_t segment;
};

/* The warps that share a list, as one of them sees it. */
struct Crew {
    int warp, warps;
    bool one_block;
};

/* What one lane has of a warp's work. Lanes past the last column repeat it, and finish nothing. */
struct Lane {
    int bits; // see Columns::lane_bits
    int group, column;
    bool live;
};

/* The term `ahead` of what is left of a tile. Those past its end add nothing, and end nothing. */
template <typename Product>
__device__ Term load_term(const Product &product, const Tile &rest, int ahead)
{
    const auto last = static_cast<int>(mbopt_min(rest.end - 1 - rest.begin, INT32_MAX));
    Term term = product.term(rest.begin + min(ahead, last));
    term.value = ahead <= last ? term.value : 0.0f;
    const int last_end = rest.parts ? -1 : last;
    term.ends = (ahead == last_end) | (term.ends & (ahead < last_end));
    return term;
}

/* Gives the lanes' terms their segments, and returns a bit for each one that ends. */
template <typename Product>
__device__ unsigned find_ends(Term &term, Tile &rest)
{
    const unsigned ends = __ballot_sync(~0u, term.ends);
    if (!Product::KEYED) {
        term.segment = rest.segment + __popc(ends & ((1u << lane_index()) - 1));
        rest.segment += __popc(ends);
    }
    return ends;
}

/* Adds the sums of the lanes before, `spacing` apart, as far back as lane `from`. */
__device__ inline float scan_from(int from, int spacing, float sum)
{
#pragma unroll
    for (int distance = 1; distance < WARP; distance *= 2) {
        if (distance < spacing)
            continue;
        const float earlier = __shfl_up_sync(~0u, sum, distance);
        if (lane_index() - from >= distance)
            sum += earlier;
    }
    return sum;
}

/* With one column, a lane takes one entry of each round, and a scan joins them. `carry` is the sum
 * so far of the segment that is open. */
template <int ROUNDS, typename Product>
__device__ void take_rounds(const Product &product, Tile &rest, float &carry)
{
    Term terms[ROUNDS];
    float sums[ROUNDS];
#pragma unroll
    for (int i = 0; i < ROUNDS; i++)
        terms[i] = load_term(product, rest, i * WARP + lane_index());
#pragma unroll
    for (int i = 0; i < ROUNDS; i++)
        sums[i] = terms[i].value * product.factor(terms[i].index);
#pragma unroll
    for (int i = 0; i < ROUNDS; i++) {
        const unsigned earlier = find_ends<Product>(terms[i], rest) & ((1u << lane_index()) - 1);
        sums[i] = scan_from(WARP - __clz(static_cast<int>(earlier)), 1, sums[i]) +
                  (earlier ? 0.0f : carry);
        carry = __shfl_sync(~0u, terms[i].ends ? 0.0f : sums[i], WARP - 1);
    }
#pragma unroll
    for (int i = 0; i < ROUNDS; i++)
        if (terms[i].ends)
            product.finish(terms[i].segment, sums[i]);
    rest.begin += ROUNDS * WARP;
}

/* With several, each lane still loads one entry. The lanes of a group then go through a *strip* of
 * those together. Only a strip's first segment can have begun before it, and waits for the scan. */
template <typename Product>
__device__ void take_strips(const Product &product, const Lane &lane, Tile &rest, float &carry)
{
    const int width = 1 << lane.bits, strip = lane_index() >> lane.bits;
    const auto count = static_cast<int>(mbopt_min(rest.end - rest.begin, WARP));
    const int length = ((count << lane.bits) + ROUNDS_PER_TRIP * WARP - 1) /
                       (ROUNDS_PER_TRIP * WARP) * ROUNDS_PER_TRIP;
    const int first = strip * length;
    Term own = load_term(product, rest, lane_index());
    const unsigned ends = find_ends<Product>(own, rest) >> first & ~0u >> (WARP - length);
    const int head = __ffs(static_cast<int>(ends)) - 1;

    float sum = 0.0f, head_sum = 0.0f;
#pragma unroll 1
    for (int done = 0; done < length; done += ROUNDS_PER_TRIP) {
        float factors[ROUNDS_PER_TRIP], values[ROUNDS_PER_TRIP];
#pragma unroll
        for (int i = 0; i < ROUNDS_PER_TRIP; i++) {
            factors[i] = product.factor(__shfl_sync(~0u, own.index, first + done + i));
            values[i] = __shfl_sync(~0u, own.value, first + done + i);
        }
        if (!__any_sync(~0u, ends >> done & ((1u << ROUNDS_PER_TRIP) - 1))) {
#pragma unroll
            for (int i = 0; i < ROUNDS_PER_TRIP; i++)
                sum += values[i] * factors[i];
            continue;
        }
#pragma unroll
        for (int i = 0; i < ROUNDS_PER_TRIP; i++) {
            const uint32_t segment = __shfl_sync(~0u, own.segment, first + done + i);
            sum += values[i] * factors[i];
            if (!(ends >> done & 1u << i))
                continue;
            if (done + i == head)
                head_sum = sum;
            else if (lane.live)
                product.finish(segment, sum);
            sum = 0.0f;
        }
    }

    const unsigned closed = __ballot_sync(~0u, ends) & ~0u >> (WARP - 1 - lane_index());
    const int from = closed ? (WARP - 1 - __clz(static_cast<int>(closed))) & -width : 0;
    sum = scan_from(from, width, sum) + (closed ? 0.0f : carry);
    const float before = __shfl_up_sync(~0u, sum, width % WARP);
    const uint32_t segment = __shfl_sync(~0u, own.segment, first + max(head, 0));
    if (ends && lane.live)
        product.finish(segment, (strip ? before : carry) + head_sum);
    carry = __shfl_sync(~0u, sum, (lane_index() | -width) & (WARP - 1));
    rest.begin += WARP;
}

__device__ inline void fence(const Crew &crew)
{
    if (crew.one_block)
        __threadfence_block();
    else
        __threadfence();
}

/* Whether this warp is the last of `count` to get here. If so, it sees what they all wrote. */
__device__ inline bool arrives_last(const Crew &crew, unsigned *arrivals, int count)
{
    unsigned earlier = 0;
    fence(crew);
    __syncwarp();
    if (lane_index() == 0) {
        earlier = atomicInc(arrivals, count - 1); // which wraps to 0
        fence(crew);
    }
    __syncwarp();
    return __shfl_sync(~0u, earlier, 0) == count - 1u;
}

/* Whichever part of a segment comes last adds them all up, in their own order, so none waits. */
template <typename Product>
__device__ void join_parts(const Product &product, const Lane &lane, const Tile &tile, int index,
                           float own, const Columns &columns, const Meeting &meeting,
                           const Crew &crew)
{
    const int64_t leader = index - tile.part, pitch = columns.count;
    const int strip = lane_index() >> lane.bits;
    float *sums = meeting.sums + leader * pitch + lane.column;
    if (strip == 0 && lane.live)
        sums[tile.part * pitch] = own;
    if (!arrives_last(crew, meeting.arrivals + leader * columns.groups + lane.group, tile.parts))
        return;
    double sum = 0.0;
#pragma unroll 8
    for (int part = strip; part < tile.parts; part += WARP >> lane.bits)
        sum += sums[part * pitch];
#pragma unroll 1
    for (int distance = 1 << lane.bits; distance < WARP; distance *= 2)
        sum += __shfl_xor_sync(~0u, sum, distance);
    if (strip == 0 && lane.live)
        product.finish(tile.segment, static_cast<float>(sum));
}

/* Every warp of the crew calls this, and takes its share of the tiles and groups of columns. */
template <typename TileAt, typename ProductFor>
__device__ void sum_segments(int tiles, TileAt tile_at, const Columns &columns,
                             const Meeting &meeting, const Crew &crew, ProductFor product_for)
{
#pragma unroll 1
    for (int item = crew.warp; item < tiles * columns.groups; item += crew.warps) {
        const int index = columns.groups == 1 ? item : item / columns.groups;
        const int bits = columns.lane_bits, group = item - index * columns.groups;
        const int column = (group << bits) + (lane_index() & ((1 << bits) - 1));
        const Lane lane = {bits, group, min(column, columns.count - 1), column < columns.count};
        const auto product = product_for(lane.column);
        Tile rest = tile_at(index);
        float carry = 0.0f;
        if (columns.count == 1) {
            while (rest.end - rest.begin > WARP)
                take_rounds<ROUNDS_PER_TRIP>(product, rest, carry);
            if (rest.begin < rest.end)
                take_rounds<1>(product, rest, carry);
        } else {
            while (rest.begin < rest.end)
                take_strips(product, lane, rest, carry);
        }
        if (rest.parts)
            join_parts(product, lane, rest, index, carry, columns, meeting, crew);
    }
}

} // namespace mbopt::sparse
