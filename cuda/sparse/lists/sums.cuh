/* The sum over each segment of a list, for several columns, in an order that the tiles fix.
 *
 * A *product* says what is summed for one column:
 *
 *     Term term(int64_t place)
 *     float multiply(const Term &)        without branches, so that several loads overlap
 *     void finish(uint32_t segment, float sum)        called once, by one thread
 *     static bool KEYED        whether terms name their segments; else those are counted, and no
 *                              segment of a tile may be empty */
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
    int bits;   // see Columns::lane_bits
    int height; // entries in a round
    int entry;  // its own, in each round
    int group, column;
    bool live;
};

__device__ inline Lane make_lane(const Columns &columns, int group)
{
    const int bits = columns.lane_bits;
    const int column = (group << bits) + (lane_index() & ((1 << bits) - 1));
    return {bits,  entries_per_round(columns),     lane_index() >> bits,
            group, min(column, columns.count - 1), column < columns.count};
}

/* Rounds of terms, each with its product as its value. Those past the tile's end are 0. */
template <int ROUNDS, typename Product>
__device__ void load_trip(const Product &product, const Lane &lane, int64_t first, int64_t end,
                          Term (&terms)[ROUNDS])
{
    const int last = static_cast<int>(mbopt_min(end - 1 - first, ROUNDS * WARP));
#pragma unroll
    for (int i = 0; i < ROUNDS; i++)
        terms[i] = product.term(first + min(i * lane.height + lane.entry, last));
#pragma unroll
    for (int i = 0; i < ROUNDS; i++) {
        const int own = i * lane.height + lane.entry;
        const float value = product.multiply(terms[i]);
        terms[i].value = own <= last ? value : 0.0f;
        terms[i].ends = own < last ? terms[i].ends : own == last;
    }
}

/* A segmented scan of each round. `carry` is the sum so far of the open `segment`. */
template <int ROUNDS, typename Product>
__device__ void scan_trip(const Product &product, const Lane &lane, int64_t first, int64_t end,
                          uint32_t &segment, float &carry)
{
    Term terms[ROUNDS];
    load_trip(product, lane, first, end, terms);
    const unsigned earlier_entries = (1u << (lane.entry << lane.bits)) - 1;
    int reach[ROUNDS]; // in lanes, back to where the segment or the round starts
#pragma unroll
    for (int i = 0; i < ROUNDS; i++) {
        const unsigned ends = __ballot_sync(~0u, terms[i].ends);
        reach[i] = lane_index() - WARP + __clz(static_cast<int>(ends & earlier_entries));
        if (!Product::KEYED)
            terms[i].segment = segment + (__popc(ends & earlier_entries) >> lane.bits);
        segment += __popc(ends) >> lane.bits;
    }
#pragma unroll 1
    for (int distance = 1 << lane.bits; distance < WARP; distance *= 2) {
#pragma unroll
        for (int i = 0; i < ROUNDS; i++) {
            const float earlier = __shfl_up_sync(~0u, terms[i].value, distance);
            if (distance <= reach[i])
                terms[i].value += earlier;
        }
    }
#pragma unroll
    for (int i = 0; i < ROUNDS; i++) {
        const float sum = terms[i].value + (reach[i] == lane_index() ? carry : 0.0f);
        carry = __shfl_sync(~0u, terms[i].ends ? 0.0f : sum, lane_index() | -(1 << lane.bits));
        if (terms[i].ends && lane.live)
            product.finish(terms[i].segment, sum);
    }
}

template <typename Product>
__device__ void sum_whole_segments(const Product &product, const Lane &lane, Tile tile)
{
    float carry = 0.0f;
    for (; tile.end - tile.begin > lane.height; tile.begin += ROUNDS_PER_TRIP * lane.height)
        scan_trip<ROUNDS_PER_TRIP>(product, lane, tile.begin, tile.end, tile.segment, carry);
    if (tile.begin < tile.end)
        scan_trip<1>(product, lane, tile.begin, tile.end, tile.segment, carry);
}

/* Gives every lane the sum over the lanes of its column. */
__device__ inline double sum_column(const Lane &lane, double sum)
{
#pragma unroll 1
    for (int distance = 1 << lane.bits; distance < WARP; distance *= 2)
        sum += __shfl_xor_sync(~0u, sum, distance);
    return sum;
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

/* Whichever part finishes last adds them all up, in their own order, so none waits for another. */
template <typename Product>
__device__ void sum_part(const Product &product, const Lane &lane, const Tile &tile, int index,
                         const Columns &columns, const Meeting &meeting, const Crew &crew)
{
    float own = 0.0f;
    for (int64_t first = tile.begin; first < tile.end; first += ROUNDS_PER_TRIP * lane.height) {
        Term terms[ROUNDS_PER_TRIP];
        load_trip(product, lane, first, tile.end, terms);
#pragma unroll
        for (const Term &term : terms)
            own += term.value;
    }
    double sum = sum_column(lane, own);
    const bool writes = lane.entry == 0 && lane.live;
    if (tile.parts > 1) {
        const int64_t leader = index - tile.part, pitch = columns.count;
        float *sums = meeting.sums + leader * pitch + lane.column;
        if (writes)
            sums[tile.part * pitch] = static_cast<float>(sum);
        if (!arrives_last(crew, meeting.arrivals + leader * columns.groups + lane.group,
                          tile.parts))
            return;
        sum = 0.0;
#pragma unroll 8
        for (int part = lane.entry; part < tile.parts; part += lane.height)
            sum += sums[part * pitch];
        sum = sum_column(lane, sum);
    }
    if (writes)
        product.finish(tile.segment, static_cast<float>(sum));
}

/* Calls visit(tile's index, lane) for this warp's share of every tile and group of columns. */
template <typename Visit>
__device__ void for_own_tiles(int tiles, const Columns &columns, const Crew &crew, Visit visit)
{
#pragma unroll 1
    for (int item = crew.warp; item < tiles * columns.groups; item += crew.warps) {
        const int index = columns.groups == 1 ? item : item / columns.groups;
        visit(index, make_lane(columns, item - index * columns.groups));
    }
}

/* Every warp of the crew calls this. product_for(column) gives a product. */
template <typename ProductFor>
__device__ void sum_segments(const Tile *tiles, int count, const Columns &columns,
                             const Meeting &meeting, const Crew &crew, ProductFor product_for)
{
    for_own_tiles(count, columns, crew, [&](int index, const Lane &lane) {
        const Tile tile = tiles[index];
        const auto product = product_for(lane.column);
        if (tile.parts)
            sum_part(product, lane, tile, index, columns, meeting, crew);
        else
            sum_whole_segments(product, lane, tile);
    });
}

} // namespace mbopt::sparse
