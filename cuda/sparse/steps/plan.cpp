#include "sparse/steps/plan.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "fused/cost.h"
#include "fused/sharing.h"
#include "math/loss.h"
#include "runtime/exchange.h"
#include "sparse/steps/stage.h"

namespace mbopt::sparse {
namespace {

constexpr int WARP = 1 << WARP_BITS, MOST_WORKERS = MOST_THREADS / WARP - 1;

struct Shape {
    const Card &card;
    const mbopt_problem &problem;
    const mbopt_cohort &cohort;
    int cohorts;
    const Allowance &allowance;
};

/* Of each batch, the part that falls to this rank. Rows in order can all fall to one. */
double share_of_batch(const mbopt_problem &problem, const mbopt_sampler &sampler)
{
    const int64_t among =
        sampler.kind == MBOPT_SAMPLING_CYCLIC ? sampler.batch_size : mbopt_all_rows(&problem);
    return std::min(1.0, static_cast<double>(problem.rows.count) / static_cast<double>(among));
}

void size_batches(const Shape &shape, Plan &plan)
{
    const mbopt_sampler &sampler = shape.cohort.method.sampler;
    const Allowance &allowance = shape.allowance;
    plan.slots = sampler.batch_size;
    plan.entries =
        share_of_batch(shape.problem, sampler) * (mbopt_entries_per_step(&shape.problem, &sampler) +
                                                  static_cast<double>(plan.extras * plan.slots));
    plan.streams = !allowance.holds_rows || bulk(plan) > allowance.most_entries;
    const int64_t pieces = plan.streams ? mbopt_ceil_div(bulk(plan), allowance.usual_entries) : 1;
    plan.in_pieces = pieces > 1;
    plan.slots = mbopt_ceil_div(plan.slots, pieces);
    plan.entries = std::max(1.0, plan.entries / static_cast<double>(pieces));
}

/* A tile for each warp that the list can keep busy, or as many more as keep float32 sums short. */
int tiles_for(const Plan &plan, double entries)
{
    constexpr double LONGEST_TILE = 512;
    const int shortest = std::min(WARP, ROUNDS_PER_TRIP * entries_per_round(plan.columns));
    const double filling = std::max(1, plan.members * MOST_WORKERS / plan.columns.groups);
    return static_cast<int>(std::min(std::ceil(entries / shortest),
                                     filling * std::ceil(entries / filling / LONGEST_TILE)));
}

/* Each block has one more warp than works on tiles, which only fetches ahead. */
void size_blocks(const mbopt_problem &problem, Plan &plan)
{
    constexpr int ROUNDS_WORTH_A_MEETING = 4 * ROUNDS_PER_TRIP;
    const int height = entries_per_round(plan.columns), groups = plan.columns.groups;
    const bool needs_all = plan.upkeep == MBOPT_UPKEEP_EVERY;
    plan.tiles = tiles_for(plan, plan.entries);
    plan.offset_tiles = needs_all && problem.offsets
                            ? tiles_for(plan, static_cast<double>(problem.rows.features))
                            : 0;
    plan.longest_whole = int64_t{ROUNDS_WORTH_A_MEETING} * height;
    const int64_t warps = mbopt_ceil_div(int64_t{plan.tiles} * groups, plan.members);
    plan.threads =
        WARP * (1 + static_cast<int>(needs_all ? MOST_WORKERS : mbopt_min(warps, MOST_WORKERS)));
}

/* How often a team goes over all of its weights. */
double sweeps_per_step(const mbopt_cohort &cohort, mbopt_upkeep upkeep)
{
    constexpr double LOG_OF_SAFE_SCALES = 20;
    double sweeps = upkeep == MBOPT_UPKEEP_EVERY;
    for (int i = 0; upkeep == MBOPT_UPKEEP_SCALED && i < cohort.tuning_count; i++)
        sweeps += cohort.tunings[i].lr * cohort.tunings[i].l2 / LOG_OF_SAFE_SCALES;
    return std::min(sweeps, 1.0);
}

/* A step, in cycles. The figures come from published latencies and from counting instructions. */
struct Cycles {
    double waiting, working;
};

Cycles team_cycles(const Shape &shape, const Plan &plan)
{
    constexpr double TRIP = 1200, GRID_BARRIER = 2000, PER_MEMBER = 4, BLOCK_BARRIER = 100;
    constexpr double CYCLES_PER_ROUND = 20, FLOATS_PER_SECTOR = 8;
    const mbopt_optimizer kind = shape.cohort.method.rule.kind;
    const bool every = plan.upkeep == MBOPT_UPKEEP_EVERY;
    const double fields = 1 + mbopt_rule_has_velocity(kind) + mbopt_rule_has_squares(kind);
    const double share = plan.entries / plan.members;
    const double rounds = share * plan.columns.groups / entries_per_round(plan.columns);
    const double trips = std::max(1.0, rounds * WARP / (plan.threads - WARP) / ROUNDS_PER_TRIP);
    const double sectors = share * std::ceil(plan.columns.count / FLOATS_PER_SECTOR) *
                           (plan.upkeep == MBOPT_UPKEEP_DRIFT ? 12 : 2 + fields);
    const double swept = sweeps_per_step(shape.cohort, plan.upkeep) * plan.columns.count *
                         static_cast<double>(shape.problem.rows.features) / plan.members;
    const int phases = 2 + mbopt_loss_is_softmax(shape.problem.loss, shape.problem.outputs) +
                       every + (every && shape.problem.offsets);
    return {phases * (plan.grid ? GRID_BARRIER + PER_MEMBER * plan.members : BLOCK_BARRIER) +
                (phases - 2 + 2 * trips) * TRIP,
            std::max(sectors, rounds * CYCLES_PER_ROUND) +
                swept * (8 * fields + 4) / L2_BYTES_PER_CYCLE};
}

void estimate(const Shape &shape, Plan &plan)
{
    constexpr double BYTES_TO_STAGE_AN_ENTRY = 120;
    const Card &card = shape.card;
    const Cycles cycles = team_cycles(shape, plan);
    const double staging =
        plan.seeds * plan.entries * BYTES_TO_STAGE_AN_ENTRY / card.bytes_per_second;
    const auto seconds = [&](int launches) {
        const double crowd = static_cast<double>(launches) * plan.seeds * plan.teams_per_seed *
                             plan.members / card.multiprocessors;
        const double waves = std::ceil(crowd * plan.threads / MOST_THREADS);
        const double turn =
            (cycles.waiting * waves + cycles.working * std::ceil(crowd)) / card.hertz;
        return (turn + staging * launches) * shape.cohort.seeds / plan.seeds;
    };
    const double in_turn = turn_penalty(shape.cohorts) * seconds(1);
    const double beside = seconds(std::min(shape.cohorts, MAX_STREAMS));
    const bool needs_the_main_stage =
        plan.streams || bulk(plan) * MAX_STREAMS > shape.allowance.usual_entries;
    plan.takes_turns =
        plan.grid || shape.cohort.method.anchor_period || needs_the_main_stage || in_turn <= beside;
    plan.step_seconds = plan.takes_turns ? in_turn : beside;
}

/* What the host's packing and the ranks' sums make of a step's time, whatever the team. */
double paced_seconds(const Shape &shape, const Plan &plan)
{
    constexpr double SECONDS_TO_PACK_AN_ENTRY = 3e-9;
    const double pieces = static_cast<double>(shape.cohort.method.sampler.batch_size) /
                          static_cast<double>(plan.slots);
    const double packing =
        plan.streams ? shape.cohort.seeds * plan.entries * SECONDS_TO_PACK_AN_ENTRY : 0.0;
    const int64_t marks = plan.upkeep == MBOPT_UPKEEP_EVERY ? 0 : shape.problem.rows.features;
    const double summing = exchange_seconds(mbopt_weight_count(&shape.problem) + marks);
    return pieces * std::max(plan.step_seconds, packing) + (shape.problem.ranks ? summing : 0.0);
}

/* Calls visit(plan) for each team that could take the plan's seeds and columns. */
template <typename Visit>
void for_each_team(const Shape &shape, Plan plan, int resident, mbopt_team team, Visit visit)
{
    constexpr int MAX_GRID_ROWS = 65535;
    const int teams = plan.seeds * plan.teams_per_seed;
    const auto offer = [&](bool grid, int members) {
        plan.grid = grid;
        plan.members = members;
        size_blocks(shape.problem, plan);
        estimate(shape, plan);
        visit(plan);
    };
    if (team != MBOPT_TEAM_GRID && teams <= MAX_GRID_ROWS)
        offer(false, 1);
    for (int members = resident / teams; team != MBOPT_TEAM_BLOCK && members > 1; members /= 2)
        offer(true, members);
}

} // namespace

Plan choose_plan(const Card &card, const mbopt_problem &problem, const mbopt_cohort &cohort,
                 int cohorts, const Allowance &allowance, mbopt_team team)
{
    const Shape shape = {card, problem, cohort, cohorts, allowance};
    Plan plan = {};
    plan.upkeep = mbopt_upkeep_for(&problem, &cohort);
    plan.extras = problem.offsets && plan.upkeep != MBOPT_UPKEEP_LAZY ? MBOPT_EXTRA_WEIGHTS : 1;
    size_batches(shape, plan);
    const int resident = card.has_cooperative_launch
                             ? card.multiprocessors * std::min(1, resident_blocks(plan.upkeep))
                             : 0;
    const int64_t most_seeds =
        std::min(batches_per_stage(problem.rows.features + plan.extras),
                 plan.in_pieces ? 1 : mbopt_max(1, allowance.usual_entries / bulk(plan)));

    std::optional<Plan> best;
    for (plan.seeds = 1; plan.seeds <= mbopt_min(cohort.seeds, most_seeds); plan.seeds++) {
        for (int runs = 1; cohort.seeds % plan.seeds == 0 && runs <= cohort.tuning_count; runs++) {
            if (cohort.tuning_count % runs)
                continue;
            plan.teams_per_seed = cohort.tuning_count / runs;
            plan.columns = make_columns(runs * problem.outputs);
            for_each_team(shape, plan, resident, team, [&](const Plan &offered) {
                if (!best || offered.step_seconds < best->step_seconds)
                    best = offered;
            });
        }
    }
    if (!best)
        throw Failure(MBOPT_ERR_DEVICE, card.name + " cannot launch a grid team");
    best->step_seconds = paced_seconds(shape, *best);
    return *best;
}

std::string describe(const Plan &plan)
{
    const char *rows = plan.in_pieces ? "sparse rows streamed from the host in pieces, "
                       : plan.streams ? "sparse rows streamed from the host, "
                                      : "sparse rows, ";
    return std::string(rows) + (plan.grid ? "grid" : "block") + " team, " +
           std::to_string(plan.members) + " x " + std::to_string(plan.threads) + " threads";
}

} // namespace mbopt::sparse
