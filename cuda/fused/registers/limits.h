/* What the register kernel fixes at compile time, and its planner must know. */
#pragma once

#include "fused/plan.h"

namespace mbopt::registers {

/* The kernel is built for each of these numbers of rows per thread and tile. */
constexpr int ROWS_EACH[] = {1, 4, 8};

/* Small tiles pass quickly, so more of them must be on their way to hide the memory's latency. */
constexpr int ring_depth(int rows_each)
{
    return rows_each == 1 ? 8 : rows_each == 4 ? 4 : 3;
}

template <int ROWS>
constexpr int DEPTH = ring_depth(ROWS);

constexpr int FEWEST_ROW_LANES = 8;

/* Quads from one row of a warp's part of the ring to the next. The extra one puts the rows'
 * tails in different banks. */
constexpr int RING_PITCH = 33;

/* A slot of that ring: the rows, a step, and the indices of up to four sets of rows. */
constexpr int slot_quads(int rows_each)
{
    return rows_each * RING_PITCH + 1 + rows_each;
}

template <int ROWS>
constexpr int SLOT_QUADS = slot_quads(ROWS);

/* Floats for a row that spans warps: a part of its score from each, then its tail, then padding
 * that puts neighbouring rows in different banks. */
constexpr int TAIL_SLOT = MAX_FUSED_THREADS / 32, PARTS_PITCH = TAIL_SLOT + 4;

} // namespace mbopt::registers
