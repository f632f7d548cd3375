/* The constants are cycles, from published figures for the H100 and from counting instructions.
 * None has been fitted to a measurement. */
#include "fused/cost.h"

#include <algorithm>
#include <cmath>

namespace mbopt {
namespace {

constexpr double TILE_LATENCY = 500;    // the chain of loads, shuffles and exp through a tile
constexpr double MEMORY_LATENCY = 1000; // from asking for a row until it is in shared memory
constexpr double CLUSTER_HOP = 300, GRID_HOP = 3000;
constexpr double WARP_ISSUE = 0.3, SM_ISSUE = 3; // instructions a cycle: one warp alone, and all
constexpr double SHARED_BYTES = 128, L2_BYTES = 48, CLUSTER_BYTES = 24; // a cycle, for one SM
constexpr double QUAD_BYTES = 16, WARP = 32;

double block_barrier(const FusedPlan &plan)
{
    return plan.team == MBOPT_TEAM_WARP ? 0 : 25 + plan.threads / 10.0;
}

/* `items` pieces of work, of `instructions` each, dealt out to the block's threads. */
double issue(const FusedPlan &plan, double items, double instructions)
{
    const double turns = std::ceil(items / plan.threads), warps = std::ceil(items / WARP);
    return instructions * std::max(turns / WARP_ISSUE, warps / SM_ISSUE);
}

double traffic(const Place &place, double quads)
{
    return quads * QUAD_BYTES / (place.shared ? SHARED_BYTES : L2_BYTES / 2);
}

double swap(const FusedPlan &plan)
{
    const auto bytes = static_cast<double>(2 * plan.board_bytes + plan.inbox_bytes) / 1.5;
    return plan.team == MBOPT_TEAM_CLUSTER ? 2 * CLUSTER_HOP + bytes / CLUSTER_BYTES
                                           : 2 * GRID_HOP + 2 * bytes / L2_BYTES;
}

double tile_cycles(const Problem &problem, const FusedPlan &plan)
{
    const double outputs = std::min(problem.padded_outputs, OUTPUT_GROUP);
    const double groups = problem.padded_outputs / outputs,
                 at_once = rows_at_once(plan.team, problem.outputs);
    const double quads = static_cast<double>(plan.tile_rows) * plan.slice;
    const double weights = static_cast<double>(problem.padded_outputs) * plan.slice;
    const double row_sets = std::ceil(plan.tile_rows / at_once);

    const double lanes = 1 << plan.score_bits;
    const double score_instructions =
        std::ceil(plan.slice / lanes) * (4 * at_once * outputs + 2 * (at_once + outputs)) +
        2 * at_once * outputs * std::min(plan.score_bits, 5);
    const double rows_each = std::ceil(static_cast<double>(plan.tile_rows) / plan.gradient_sets);
    const double instructions =
        issue(plan, quads, 8) + issue(plan, row_sets * groups * lanes, score_instructions) +
        issue(plan, plan.tile_rows * groups / (plan.by_columns ? plan.members : 1), 30 * outputs) +
        issue(plan, groups * plan.slice * plan.gradient_sets, rows_each * (4 * outputs + 5) + 10);
    const double bytes = traffic(plan.ring, quads * (1 + 2 * groups)) +
                         traffic(plan.weights, row_sets * weights) +
                         traffic(plan.gradients, 2 * plan.gradient_sets * weights);
    return TILE_LATENCY + 3 * block_barrier(plan) + std::max(instructions, bytes) +
           (plan.by_columns ? swap(plan) : 0);
}

double update_cycles(const Problem &problem, const FusedPlan &plan)
{
    const double weights = static_cast<double>(problem.padded_outputs) * plan.slice;
    const double owned = plan.by_rows ? std::ceil(weights / plan.members) : weights;
    return issue(plan, owned, 80) + traffic(plan.gradients, plan.gradient_sets * weights) +
           traffic(plan.squares, 4 * owned) + (plan.by_rows ? swap(plan) : 0);
}

} // namespace

double fused_step_seconds(const Card &card, const Problem &problem, const FusedPlan &plan)
{
    const double tile = tile_cycles(problem, plan), update = update_cycles(problem, plan);
    const double tile_bytes = QUAD_BYTES * plan.tile_rows * (plan.slice + plan.by_columns);
    const double fair_share = card.bytes_per_second / card.hertz / plan.members;
    const double transfer = tile_bytes / std::min(L2_BYTES, fair_share);

    // Rows stream during the arithmetic as far as the ring reaches, if copies are asynchronous.
    const double ahead = card.capability >= 80 && plan.ring.shared ? plan.depth - 1.5 : 0;
    const double working = plan.tiles * tile + update;
    if (ahead == 0)
        return (working + plan.tiles * (transfer + MEMORY_LATENCY)) / card.hertz;
    const double streaming = plan.tiles * std::max(transfer, (transfer + MEMORY_LATENCY) / ahead) +
                             std::max(0.0, update - ahead * transfer);
    return std::max(working, streaming) / card.hertz;
}

} // namespace mbopt
