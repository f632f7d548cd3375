/* What a session holds when its rows are sparse. */
#pragma once

#include <map>

#include "runtime/exchange.h"
#include "sparse/passes.h"
#include "sparse/steps/cohort.h"

namespace mbopt::sparse {

struct Store {
    using Cohort = sparse::Cohort;

    Store(const Card &card, const mbopt_problem &source, const mbopt_options &options,
          Exchange &exchange, const Budget &budget, cudaStream_t stream);

    std::unique_ptr<Cohort> make_cohort(const mbopt_cohort &wanted, int cohorts,
                                        cudaStream_t side_stream);

    /* Of the card's free memory, what is left for runs. */
    int64_t spare_bytes(int64_t free) const;

    bool streams() const
    {
        return !allowance.holds_rows;
    }

    const Card &card;
    const mbopt_options &options;
    Exchange &exchange;
    const Budget &budget;
    cudaStream_t stream;
    const Allowance allowance;
    const Rows rows;
    Passes passes;
    Courier courier;                      // of batches
    std::map<cudaStream_t, Stage> stages; // the cohorts of one stream take turns with its stage
};

} // namespace mbopt::sparse
