/* What the tiled kernel fixes at compile time, and its planner must know. */
#pragma once

#include "fused/plan.h"

namespace mbopt::tiled {

constexpr int MAX_DEPTH = 4;

/* Per thread, where a copy is a load and then a store: before sm_80, or into a spilled ring. */
constexpr int LOADS_AT_ONCE = 4;

/* Several outputs and 64-bit addresses together need more than 128 registers a thread. */
constexpr int max_threads(bool on_chip, int outputs)
{
    return on_chip || outputs == 1 ? MAX_FUSED_THREADS : MAX_FUSED_THREADS / 2;
}

/* The rows whose scores one thread sums at once, which is how often it reuses a weight. */
constexpr int ROWS_AT_ONCE = 4;

} // namespace mbopt::tiled
