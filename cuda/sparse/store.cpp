#include "sparse/store.h"

#include <algorithm>

#include "fused/sharing.h"

namespace mbopt::sparse {
namespace {

/* Enough entries to outlast the launches that sort them, in a small part of the card's memory. */
int64_t entries_at_once(const Card &card)
{
    return std::min<int64_t>(8 << 20, card.memory_bytes / 16 / STAGED_ENTRY_BYTES);
}

const mbopt_options &checked(const mbopt_options &options)
{
    const char *refused = options.engine == MBOPT_ENGINE_CUBLAS ? "--engine cublas"
                          : options.team == MBOPT_TEAM_WARP     ? "--team warp"
                          : options.team == MBOPT_TEAM_CLUSTER  ? "--team cluster"
                          : options.split != MBOPT_SPLIT_AUTO   ? "--split"
                                                                : nullptr;
    if (refused)
        throw Failure(MBOPT_ERR_USAGE, std::string(refused) +
                                           " is for dense rows, and these are sparse; leave it "
                                           "out, or add --storage dense");
    return options;
}

} // namespace

Store::Store(const Card &card, const mbopt_problem &source, const mbopt_options &options,
             Exchange &exchange, const Budget &budget, cudaStream_t stream)
    : card(card), options(checked(options)), exchange(exchange), budget(budget), stream(stream),
      rows(source, stream), passes(rows, entries_at_once(card), stream)
{
}

std::unique_ptr<Cohort> Store::make_cohort(const mbopt_cohort &wanted, int cohorts,
                                           cudaStream_t side_stream)
{
    const int64_t entries = entries_at_once(card);
    const Plan plan = choose_plan(card, rows.source, wanted, cohorts, entries, options.team);
    cudaStream_t own = plan.takes_turns ? stream : side_stream;
    Stage &stage = stages.try_emplace(own, own, plan.takes_turns ? entries : entries / MAX_STREAMS)
                       .first->second;
    auto cohort = std::make_unique<Cohort>(rows, passes, wanted, plan, cohorts, stage);
    cohort->detail = card.name + ", " + describe(plan);
    return cohort;
}

/* The transpose and the stages are yet to come. */
int64_t Store::spare_bytes(int64_t free) const
{
    const int64_t transpose = rows.start_of(rows.problem.count) * int64_t{sizeof(Entry)};
    const int64_t staged = 2 * entries_at_once(card) * STAGED_ENTRY_BYTES;
    return std::max(free - transpose - staged, free / 4);
}

} // namespace mbopt::sparse
