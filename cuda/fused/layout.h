/* Completes a plan: who does what in each phase, and where each array lies. */
#pragma once

#include <optional>

#include "engine.h"
#include "fused/plan.h"

namespace mbopt {

/* `outline` has its team, split, members, threads, tiles and tile_rows. Returns nothing if that
 * cannot run in `shared_bytes` of shared memory. */
std::optional<FusedPlan> lay_out(FusedPlan outline, const Job &job, int shared_bytes);

} // namespace mbopt
