/* One problem on one card: its rows, the cohorts that train on them, and the losses of any weights.
 */
#pragma once

#include <array>
#include <vector>

#include "cohort.h"
#include "fused/sharing.h"
#include "passes.h"
#include "runtime/exchange.h"
#include "sparse/store.h"

namespace mbopt {

/* A *store* holds the rows, passes over them, and makes cohorts that step on them. */
struct DenseStore {
    using Cohort = mbopt::Cohort;

    DenseStore(const Card &card, const mbopt_problem &source, const mbopt_options &options,
               Exchange &exchange, const Budget &budget, cudaStream_t stream);

    std::unique_ptr<Cohort> make_cohort(const mbopt_cohort &wanted, int cohorts,
                                        cudaStream_t side_stream);

    /* Of the budget that is unspent, what is left for runs. */
    static int64_t spare_bytes(int64_t free)
    {
        return free;
    }

    bool streams() const
    {
        return rows.home == Home::HOST;
    }

    const Card &card;
    const mbopt_options &options;
    Exchange &exchange;
    const Budget &budget;
    cudaStream_t stream;
    const Blas blas;
    Rows rows;
    Passes passes;
};

/* The session's card must be current for every call, and when it is destroyed. */
class Session : public mbopt_session {
public:
    virtual ~Session() = default;

    /* Calls work(session), with the session as the SessionOn that it is. */
    template <typename Work>
    void visit(Work work);

    const mbopt_options options;
    Exchange exchange;
    Budget budget;

protected:
    Session(Card described, const mbopt_problem &source, const mbopt_options &options);

    const Card card;
    const bool is_sparse;
    const Stream stream;
    std::array<Stream, MAX_STREAMS - 1> side_streams;
};

template <typename Store>
class SessionOn : public Session {
public:
    SessionOn(Card described, const mbopt_problem &source, const mbopt_options &options);

    void start(const mbopt_cohort *wanted, int count);
    void run(mbopt_leg *legs, int count);
    auto &first_cohort()
    {
        return *cohorts[0];
    }

    auto &passes()
    {
        return store.passes;
    }

private:
    Store open_store(const mbopt_problem &source);

    Store store;
    std::vector<std::unique_ptr<typename Store::Cohort>> cohorts;
    std::vector<mbopt_pace> cohort_paces;
};

template <typename Work>
void Session::visit(Work work)
{
    const Budget::Scope scope(budget);
    if (is_sparse)
        work(static_cast<SessionOn<sparse::Store> &>(*this));
    else
        work(static_cast<SessionOn<DenseStore> &>(*this));
}

Session *open_session(const Card &card, const mbopt_problem &source, const mbopt_options &options);

} // namespace mbopt
