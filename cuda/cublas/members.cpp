#include "cublas/members.h"

#include <cmath>

namespace mbopt {

int64_t Members::most(const mbopt_sampler &sampler, int64_t own_rows)
{
    return sampler.kind == MBOPT_SAMPLING_REPLACE ? sampler.batch_size
                                                  : mbopt_min(sampler.batch_size, own_rows);
}

/* A cyclic batch mostly lies on one rank, for which the others wait whatever they do. */
int64_t Members::usual(const mbopt_sampler &sampler, int64_t own_rows)
{
    const double share = static_cast<double>(own_rows) / static_cast<double>(sampler.rows);
    const double mean = share * static_cast<double>(sampler.batch_size);
    const auto likely = static_cast<int64_t>(std::ceil(mean + 3 * std::sqrt(mean * (1 - share))));
    return mbopt_min(most(sampler, own_rows),
                     sampler.kind == MBOPT_SAMPLING_CYCLIC ? own_rows : likely);
}

int64_t Members::step_bytes(const mbopt_sampler &sampler)
{
    return member_pieces(sampler) * int64_t{sizeof(int)};
}

Members::Members(const mbopt_method &method, const mbopt_problem &share, const Draws &draws,
                 int64_t chunk_steps, const Exchange &exchange, cudaStream_t stream)
    : usual_count(usual(method.sampler, share.rows.count)),
      method(method), share{share.first_row, share.rows.count}, draws(draws), exchange(exchange),
      stream(stream), counts(allocate_pinned<int64_t>(chunk_steps, "the batches' sizes")),
      piece_counts(
          allocate<int>(chunk_steps * member_pieces(method.sampler), "the batches' sizes")),
      excess(chunk_steps)
{
}

void Members::draw(int64_t first, int64_t steps)
{
    draw_members(method, share, first, steps, draws,
                 {usual_count, piece_counts.get(), counts.get()}, stream);
    wait(stream, "drawing batches");
    for (int64_t step = 0; step < steps; step++)
        excess[step] = count(step) - usual_count;
    exchange.ranks->wire->reduce(exchange.ranks->link, MBOPT_MAX_INT64S, excess.data(), steps);
}

} // namespace mbopt
