/* Across ranks: this rank's members of each batch, in the batch's order. */
#pragma once

#include <vector>

#include "engine.h"
#include "kernels/launchers.h"
#include "runtime/exchange.h"

namespace mbopt {

class Members {
public:
    /* The most that a step can have, which is what its draws need room for. */
    static int64_t most(const mbopt_sampler &sampler, int64_t own_rows);

    /* All but about one step in a thousand have no more than this, if rows are drawn at random. */
    static int64_t usual(const mbopt_sampler &sampler, int64_t own_rows);

    /* What each step of a chunk takes on the card, beside its draws. */
    static int64_t step_bytes(const mbopt_sampler &sampler);

    Members(const mbopt_method &method, const mbopt_problem &share, const Draws &draws,
            int64_t chunk_steps, const Exchange &exchange, cudaStream_t stream);

    /* As draw_steps(), with ids that count from the share's first row, and blanks after them up to
     * the usual number. It waits for the card, and for the other ranks. */
    void draw(int64_t first, int64_t steps);

    /* These take a step of what was drawn last. */
    int64_t count(int64_t step) const
    {
        return counts.get()[step];
    }

    /* Whether no rank has more than its usual number. */
    bool is_usual(int64_t step) const
    {
        return excess[step] <= 0;
    }

    const int64_t usual_count;

private:
    const mbopt_method method;
    const Share share;
    const Draws draws;
    const Exchange &exchange;
    cudaStream_t stream;
    const Pinned<int64_t> counts;
    const Buffer<int> piece_counts;
    std::vector<int64_t> excess;
};

} // namespace mbopt
