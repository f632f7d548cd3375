#include "sparse/store.h"

#include <algorithm>

#include "fused/sharing.h"

namespace mbopt::sparse {
namespace {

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
      allowance(source, budget.total()),
      rows(source, allowance.holds_rows, options.threads, stream), passes(rows, allowance, stream),
      courier(rows, stream)
{
}

std::unique_ptr<Cohort> Store::make_cohort(const mbopt_cohort &wanted, int cohorts,
                                           cudaStream_t side_stream)
{
    const int64_t entries = allowance.usual_entries;
    const Plan plan = choose_plan(card, rows.source, wanted, cohorts, allowance, options.team);
    cudaStream_t own = plan.takes_turns ? stream : side_stream;
    Stage &stage = stages.try_emplace(own, own, plan.takes_turns ? entries : entries / MAX_STREAMS)
                       .first->second;
    const Setting setting = {rows, allowance, budget, passes, courier, exchange, cohorts};
    auto cohort = std::make_unique<Cohort>(setting, wanted, plan, stage);
    cohort->detail = card.name + ", " + describe(plan);
    return cohort;
}

int64_t Store::spare_bytes(int64_t free) const
{
    return std::max(free - allowance.promised_bytes, free / 4);
}

} // namespace mbopt::sparse
