#pragma once

#include "engine.h"
#include "fused/plan.h"
#include "runtime/card.h"

namespace mbopt {

/* An estimate of the time for one step, by which plans are ranked and chunks are sized. */
double fused_step_seconds(const Card &card, const Problem &problem, const FusedPlan &plan);

} // namespace mbopt
