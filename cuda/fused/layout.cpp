#include "fused/layout.h"

#include <algorithm>
#include <climits>

namespace mbopt {
namespace {

constexpr int WARP_BITS = 5, QUAD_BYTES = 16;

int floor_log2(int64_t value)
{
    return value <= 1 ? 0 : 63 - __builtin_clzll(value);
}

int ceil_log2(int64_t value)
{
    return value <= 1 ? 0 : floor_log2(value - 1) + 1;
}

/* Lanes per sum: as many as there are threads for, while each has a few parts to add. */
int sum_bits(int threads, int64_t items, int parts)
{
    return std::min({WARP_BITS, floor_log2(threads / items), floor_log2(parts / 4)});
}

/* Eight lanes read 128 bytes at once. If they span several rows, an odd multiple of the lanes per
 * row puts those rows in different banks. Any odd pitch spreads the targets over the banks. */
int choose_pitch(int copied, int score_bits)
{
    const int unit = score_bits < 3 ? 1 << score_bits : 1;
    return static_cast<int>(mbopt_ceil_div(copied, unit) | 1) * unit;
}

/* Sizes that both halves of the layout use. */
struct Counts {
    int64_t groups, weights, own_rows, own_weights;
};

Counts divide_work(FusedPlan &plan, const Problem &problem)
{
    const int64_t row_quads = problem.width / 4;
    plan.slice = static_cast<int>(mbopt_ceil_div(row_quads, plan.by_columns ? plan.members : 1));
    Counts counts;
    counts.groups = mbopt_ceil_div(problem.outputs, OUTPUT_GROUP);
    counts.weights = int64_t{problem.padded_outputs} * plan.slice;
    const int64_t swapped = plan.by_rows ? counts.weights : plan.tile_rows;
    plan.owned_bits = ceil_log2(mbopt_ceil_div(swapped, plan.members));
    counts.own_rows = plan.by_columns ? int64_t{1} << plan.owned_bits : plan.tile_rows;
    counts.own_weights = plan.by_rows ? int64_t{1} << plan.owned_bits : counts.weights;

    const int copied = plan.slice + plan.by_columns;
    plan.copy_bits = std::min(ceil_log2(copied), floor_log2(plan.threads));

    const int64_t units =
        mbopt_ceil_div(plan.tile_rows, rows_at_once(plan.team, problem.outputs)) * counts.groups;
    plan.score_bits = std::min(floor_log2(plan.threads / units), ceil_log2(plan.slice));
    plan.score_parts = 1 << std::max(0, plan.score_bits - WARP_BITS);
    plan.pitch = choose_pitch(copied, plan.score_bits);

    const int parts = plan.score_parts * (plan.by_columns ? plan.members : 1);
    plan.slope_bits = problem.outputs == 1
                          ? sum_bits(plan.threads, counts.own_rows, parts)
                          : std::min({WARP_BITS, floor_log2(plan.threads / counts.own_rows),
                                      ceil_log2(counts.groups)});

    const int64_t sets =
        std::min<int64_t>(plan.threads / (counts.groups * plan.slice), plan.tile_rows / 4);
    plan.gradient_sets = static_cast<int>(std::max<int64_t>(1, sets));
    plan.fold_bits = sum_bits(plan.threads, counts.weights, plan.gradient_sets);
    plan.owner_bits = sum_bits(plan.threads, counts.own_weights, plan.members);
    return counts;
}

/* Gives each array shared memory while that lasts, and spills the rest. */
class Placer {
public:
    Placer(FusedPlan &into, int64_t shared_limit) : plan(into), limit(shared_limit)
    {
        plan.shared_bytes = 2 * sizeof(uint64_t); // a cluster's mbarriers
        plan.spill_bytes = 0;
    }

    Place place(int64_t bytes)
    {
        bytes = mbopt_round_up(bytes, QUAD_BYTES);
        largest = std::max(largest, bytes);
        const bool shared = bytes <= room();
        int64_t &used = shared ? plan.shared_bytes : plan.spill_bytes;
        used += bytes;
        return {used - bytes, shared};
    }

    int64_t room() const
    {
        return limit - plan.shared_bytes - reserved;
    }

    int64_t reserved = 0, largest = 0;

private:
    FusedPlan &plan;
    const int64_t limit;
};

} // namespace

std::optional<FusedPlan> lay_out(FusedPlan plan, const Job &job, int shared_bytes)
{
    const Counts counts = divide_work(plan, job.problem);
    const int64_t score_bytes = int64_t{job.problem.padded_outputs} * sizeof(float);
    const int64_t tile_bytes = int64_t{plan.tile_rows} * plan.pitch * QUAD_BYTES;
    const int64_t state_bytes = counts.own_weights * QUAD_BYTES;
    if (plan.by_rows) {
        plan.inbox_bytes = plan.members * state_bytes;
        plan.board_bytes = counts.weights * QUAD_BYTES;
    } else if (plan.by_columns) {
        plan.inbox_bytes = mbopt_round_up(
            int64_t{plan.members} * plan.score_parts * counts.own_rows * score_bytes, QUAD_BYTES);
        plan.board_bytes = plan.tile_rows * score_bytes;
    }

    // In order of how often they are read. The ring comes last, so that it takes what is left, but
    // its least size is set aside early.
    Placer placer(plan, shared_bytes);
    plan.ids = placer.place(2 * int64_t{plan.tile_rows} * static_cast<int>(sizeof(mbopt_row_id)));
    plan.inbox = placer.place(plan.team == MBOPT_TEAM_CLUSTER ? plan.inbox_bytes : 0);
    plan.slopes = placer.place(plan.tile_rows * score_bytes);
    plan.parts =
        placer.place(plan.by_columns ? 0 : plan.score_parts * score_bytes * plan.tile_rows);
    plan.scores = placer.place(job.problem.outputs == 1 ? 0 : counts.own_rows * score_bytes);
    placer.reserved = 2 * tile_bytes <= placer.room() ? 2 * tile_bytes : 0;
    plan.weights = placer.place(counts.weights * QUAD_BYTES);
    plan.gradients = placer.place(plan.gradient_sets * counts.weights * QUAD_BYTES);
    plan.velocity = placer.place(mbopt_rule_has_velocity(job.rule.kind) ? state_bytes : 0);
    plan.squares = placer.place(mbopt_rule_has_squares(job.rule.kind) ? state_bytes : 0);
    placer.reserved = 0;
    plan.depth =
        static_cast<int>(std::clamp<int64_t>(placer.room() / tile_bytes, 2, MAX_RING_DEPTH));
    plan.ring = placer.place(plan.depth * tile_bytes);

    plan.on_chip = plan.spill_bytes == 0;
    const bool can_spill = plan.team == MBOPT_TEAM_BLOCK || plan.team == MBOPT_TEAM_GRID;
    const bool indices_fit = std::max(placer.largest, plan.inbox_bytes) / QUAD_BYTES < INT_MAX / 2;
    if (!indices_fit || !(plan.on_chip || can_spill) ||
        plan.threads > max_threads(plan.on_chip, job.problem.outputs))
        return std::nullopt;
    return plan;
}

} // namespace mbopt
