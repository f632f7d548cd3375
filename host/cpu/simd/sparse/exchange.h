/* Adds the other ranks' sums to a sparse step's. One thread takes such steps. */
#pragma once

#include "cpu/simd/sparse/borrow.h"

/* A rank's letter lists the features that its rows have, and then their sums. Every rank borrows
 * all of those, and adds the sums in the same order. */
MBOPT_INLINE void exchange_loans(int lanes, int pitch, bool drifts, loan *own)
{
    const mbopt_sparse_scratch *scratch = own->scratch;
    const mbopt_ranks *ranks = own->model->shape.problem.ranks;
    const int64_t entry_bytes = (1 + pitch) * (int64_t)sizeof(float), own_count = own->count;
    int64_t *starts = scratch->letter_starts;
    for (int rank = 0; rank <= ranks->seat.count; rank++)
        starts[rank] = rank > ranks->seat.self ? own_count * entry_bytes : 0;
    ranks->wire->reduce(ranks->link, MBOPT_ADD_INT64S, starts, ranks->seat.count + 1);
    int32_t *letter = (int32_t *)(scratch->letters + starts[ranks->seat.self]);
    memcpy(letter, scratch->features, own_count * sizeof *letter);
    memcpy(letter + own_count, scratch->sums, own_count * pitch * sizeof(float));
    memset(scratch->sums, 0, own_count * pitch * sizeof(float));
    ranks->wire->gather(ranks->link, scratch->letters, starts);

    const int64_t most = own->model->shape.problem.longest_row; /* that `slots` is sure to hold */
    for (int rank = 0; rank < ranks->seat.count; rank++) {
        const int32_t *features = (const int32_t *)(scratch->letters + starts[rank]);
        const int64_t count = (starts[rank + 1] - starts[rank]) / entry_bytes;
        const float *sums = (const float *)(features + count);
        for (int64_t first = 0; first < count; first += most) {
            const mbopt_span some = {features + first, NULL, mbopt_min(most, count - first)};
            borrow_row(lanes, pitch, drifts, own, some, scratch->slots);
            for (int64_t e = 0; e < some.count; e++)
                for (int k = 0; k < pitch; k++)
                    scratch->sums[(int64_t)scratch->slots[e] * pitch + k] += *sums++;
        }
    }
}

__attribute__((noinline)) static void exchange_sums(loan *own)
{
    const mbopt_sparse_model *model = own->model;
    const mbopt_ranks *ranks = model->shape.problem.ranks;
    const bool drifts = model->upkeep == MBOPT_UPKEEP_DRIFT;
    ranks->wire->reduce(ranks->link, MBOPT_ADD_DOUBLES, own->scratch->extra_sums,
                        (int64_t)model->extra_count * model->pitch);
    if (model->upkeep == MBOPT_UPKEEP_EVERY)
        ranks->wire->reduce(ranks->link, MBOPT_ADD_FLOATS, model->sums,
                            model->shape.problem.rows.features * model->pitch);
    else if (model->lanes == 1)
        exchange_loans(1, 1, drifts, own);
    else
        exchange_loans(4, model->pitch, drifts, own);
}
