/* What the planners of the two kernels share. */
#pragma once

#include <vector>

#include "engine.h"
#include "fused/plan.h"
#include "runtime/card.h"

namespace mbopt {

struct FusedChoice {
    FusedPlan plan;
    double step_seconds; // an estimate, by which plans are ranked and chunks are sized
};

/* Each adds the ways in which its kernel could take `share` rows a step in every member of
 * `plan`, which so far has only its team, split and members. */
namespace registers {
void add_plans(const Card &card, const Job &job, FusedPlan plan, int64_t share,
               std::vector<FusedChoice> &choices);
}
namespace tiled {
void add_plans(const Card &card, const Job &job, FusedPlan plan, int64_t share,
               std::vector<FusedChoice> &choices);
}

constexpr int WARP_BITS = 5, QUAD_BYTES = 16;

/* The kernels count tiles, and the quads of any array, in an int. */
constexpr int64_t MAX_COUNT = 1 << 30;

int floor_log2(int64_t value);
int ceil_log2(int64_t value);

/* Lanes per sum: as many as there are threads for, while each has a few parts to add. */
int sum_bits(int threads, int64_t items, int parts);

/* Sets up the swap of a plan that splits rows, for `quads` quads of weights. */
void plan_gradient_swap(FusedPlan &plan, int64_t quads);

/* Gives each array shared memory while that lasts, and spills the rest. */
class Placer {
public:
    /* Places the plan's inbox first, if that belongs in shared memory. */
    Placer(FusedPlan &plan, int64_t shared_limit);
    Place place(int64_t bytes);
    int64_t room() const;

    int64_t reserved = 0; // of shared memory, kept from place() for now
    int64_t largest = 0;

private:
    FusedPlan &plan;
    const int64_t limit;
};

} // namespace mbopt
