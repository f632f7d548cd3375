/* Reaching the rows that a sampler names. */
#pragma once

#include "cpu/simd/sparse/products.h"

/* A row's place must have arrived before its entries can be asked for. */
MBOPT_INLINE void ask_for_later_rows(const mbopt_problem *problem, const mbopt_row_id *ids)
{
    enum { PLACES_AHEAD = 12, ENTRIES_AHEAD = 4, PER_LINE = CACHE_LINE / 4, MOST_ENTRIES = 512 };
    __builtin_prefetch(problem->rows.starts + ids[PLACES_AHEAD]);
    __builtin_prefetch(problem->rows.starts + ids[PLACES_AHEAD] + 1);
    __builtin_prefetch(problem->targets + ids[PLACES_AHEAD]);
    ask_for_row_weights(problem, ids + PLACES_AHEAD, 1);
    const mbopt_span row = whole_row(&problem->rows, ids[ENTRIES_AHEAD]);
    const int64_t count = mbopt_min(row.count, MOST_ENTRIES);
    const int64_t ends[] = {0, count / 2, count}; /* for a short row, with no loop to mispredict */
    for (int i = 0; i < 3; i++) {
        __builtin_prefetch(row.columns + ends[i]);
        __builtin_prefetch(row.values + ends[i]);
    }
    for (int64_t e = PER_LINE; count > 2 * PER_LINE && e < count; e += PER_LINE) {
        __builtin_prefetch(row.columns + e);
        __builtin_prefetch(row.values + e);
    }
}

MBOPT_INLINE int64_t entries_before(mbopt_span row, int64_t feature)
{
    int64_t low = 0, left = row.count;
    for (; left > 1; left -= left / 2)
        low += row.columns[low + left / 2 - 1] < feature ? left / 2 : 0;
    return low + (left && row.columns[low] < feature);
}

MBOPT_INLINE mbopt_span own_part(const mbopt_sparse_team *team, mbopt_span row)
{
    const int64_t first = team->member > 0 ? entries_before(row, team->first_feature) : 0;
    const int64_t end =
        team->member < team->size - 1 ? entries_before(row, team->end_feature) : row.count;
    return (mbopt_span){row.columns + first, row.values + first, end - first};
}
