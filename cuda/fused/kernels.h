/* The instances of the fused kernel. Each team's are in a file of their own, to build in parallel.
 */
#pragma once

#include "engine.h"
#include "fused/plan.h"

namespace mbopt {

struct FusedArguments {
    Job job;
    FusedPlan plan;
    char *spill;    // [members][plan.spill_bytes]
    char *exchange; // a grid's inboxes and board
    int64_t steps;
};

const void *warp_kernel(int outputs);
const void *block_kernel(int outputs, bool on_chip);
const void *cluster_kernel(int outputs);
const void *grid_kernel(int outputs, bool on_chip);

} // namespace mbopt
