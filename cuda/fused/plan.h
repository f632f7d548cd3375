/* How the fused kernel is laid out for one shape on one card. The host works it all out, so that
 * the kernel's loops have fixed bounds and few divisions.
 *
 * A team has one or more members, each a block. With several, they split either
 *   - the rows of a batch: each holds all the weights, and they swap gradients once a step; or
 *   - the columns: each holds its own weights, and they swap scores once a tile.
 * Either swap has two hops. Parts go to the member that owns the item, which adds them up and
 * publishes the result, new weights or slopes, to all.
 *
 * Columns are counted in quads of four floats. */
#pragma once

#include <cstdint>

#include "mbopt.h"

namespace mbopt {

constexpr int MAX_FUSED_THREADS = 512;
constexpr int MAX_RING_DEPTH = 8;

/* Several outputs and 64-bit addresses together need more than 128 registers a thread. */
constexpr int max_threads(bool on_chip, int outputs)
{
    return on_chip || outputs == 1 ? MAX_FUSED_THREADS : MAX_FUSED_THREADS / 2;
}

/* The rows whose scores one thread sums at once, which is how often it reuses a weight. */
constexpr int rows_at_once(mbopt_team team, int outputs)
{
    return team == MBOPT_TEAM_WARP ? 1 : outputs == 1 ? 2 : 4;
}

template <mbopt_team TEAM, int OUTPUTS>
constexpr int ROWS_AT_ONCE = rows_at_once(TEAM, OUTPUTS);

/* Where one of a member's arrays lies: in shared memory, or in its part of the spill area. */
struct Place {
    int64_t offset; // bytes
    bool shared;
};

struct FusedPlan {
    mbopt_team team;
    bool by_rows, by_columns; // neither, if there is one member
    int members, threads;

    int slice; // quads of a row per member
    int tile_rows;
    int tiles; // per member and step
    int pitch; // quads from one row of a tile to the next
    int depth; // tiles in the ring

    // In each phase, 2^bits adjacent threads share one row, or one sum.
    int copy_bits, score_bits, slope_bits, fold_bits, owner_bits;
    int score_parts;   // warps that share a row's score, each giving a part
    int gradient_sets; // sets of threads that share a tile's rows, each with its own gradient
    int owned_bits;    // a member owns 2^bits consecutive items of a swap

    bool on_chip; // every array is in shared memory
    Place ids, ring, parts, scores, slopes, weights, gradients, velocity, squares, inbox;
    int64_t shared_bytes, spill_bytes; // per member
    int64_t inbox_bytes, board_bytes;  // a grid swaps through global memory

    /* Row indices per step, padding included. */
    int64_t slots() const
    {
        return int64_t{tiles} * tile_rows * (by_rows ? members : 1);
    }
};

} // namespace mbopt
