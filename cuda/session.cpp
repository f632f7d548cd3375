#include "session.h"

#include <cstdio>

namespace mbopt {

DenseStore::DenseStore(const Card &card, const mbopt_problem &source, const mbopt_options &options,
                       Exchange &exchange, const Budget &budget, cudaStream_t stream)
    : card(card), options(options), exchange(exchange), budget(budget), stream(stream),
      blas(card, budget, stream), rows(source, options, budget, stream), passes(rows, blas, stream)
{
}

std::unique_ptr<Cohort> DenseStore::make_cohort(const mbopt_cohort &wanted, int cohorts,
                                                cudaStream_t side_stream)
{
    const Setting setting = {card, rows, options, blas, exchange, stream, cohorts};
    return std::make_unique<Cohort>(setting, wanted, side_stream);
}

Session::Session(Card described, const mbopt_problem &source, const mbopt_options &options)
    : mbopt_session(), options(options), exchange(source, options.ranks, described),
      budget(options.device_memory, exchange.sharers), card(std::move(described)),
      is_sparse(source.rows.starts != nullptr), stream(create_stream())
{
    agree(options.ranks); // ranks that share the card have all seen it before any fills it
}

template <typename Store>
Store SessionOn<Store>::open_store(const mbopt_problem &source)
{
    const Budget::Scope scope(budget);
    return Store(card, source, options, exchange, budget, stream.get());
}

template <typename Store>
SessionOn<Store>::SessionOn(Card described, const mbopt_problem &source,
                            const mbopt_options &options)
    : Session(std::move(described), source, options), store(open_store(source))
{
    const Budget::Scope scope(budget);
    // CUDA loads kernels at their first use, which should not count as training. But that is not
    // worth streaming every row.
    double loss;
    if (!store.streams())
        store.passes.mean_losses(std::vector<float>(mbopt_weight_count(&source)).data(), 1, &loss);

    free_bytes = store.spare_bytes(budget.left());
    streams = store.streams();
    busy_seeds = INT64_MAX;
    snprintf(detail, sizeof detail, "%s", card.name.c_str());
}

template <typename Store>
void SessionOn<Store>::start(const mbopt_cohort *wanted, int count)
{
    cohorts.clear();
    cohort_paces.clear();
    for (int i = 0; i < count; i++) {
        Stream &side = side_streams[i % side_streams.size()];
        if (!side)
            side = create_stream();
        cohorts.push_back(store.make_cohort(wanted[i], count, side.get()));
        cohort_paces.push_back({cohorts[i]->chunk_steps, false});
    }
    paces = cohort_paces.data();
    engine = cohorts[0]->engine;
    snprintf(detail, sizeof detail, "%s", (cohorts[0]->detail + exchange.describe()).c_str());
}

template <typename Store>
void SessionOn<Store>::run(mbopt_leg *legs, int count)
{
    exchange.watch([&] {
        for (int i = 0; i < count; i++)
            cohorts[legs[i].cohort]->make_room(legs[i]);
        for (int i = 0; i < count; i++)
            cohorts[legs[i].cohort]->queue(legs[i]);
        for (int i = 0; i < count; i++)
            cohorts[legs[i].cohort]->finish(legs[i]);
    });
}

template class SessionOn<DenseStore>;
template class SessionOn<sparse::Store>;

Session *open_session(const Card &card, const mbopt_problem &source, const mbopt_options &options)
{
    if (source.rows.starts)
        return new SessionOn<sparse::Store>(card, source, options);
    return new SessionOn<DenseStore>(card, source, options);
}

} // namespace mbopt
