/* The sums that train/fingerprint.c hashes, for dense rows. */
#pragma once

#include "cpu/simd/tile.h"

typedef uint64_t pair_vec __attribute__((vector_size(4 * LANES)));

/* Each lane of the result adds two exact products, of a value's bits and its key. */
MBOPT_INLINE pair_vec keyed_pairs(vec values, const uint32_t *keys)
{
    const pair_vec bits = (pair_vec)(values + 0.0f); /* both zeros give 0 */
    pair_vec own;
    memcpy(&own, keys, sizeof own);
    return (bits & UINT32_MAX) * (own & UINT32_MAX) + (bits >> 32) * (own >> 32);
}

MBOPT_INLINE void keyed_sums_as(mbopt_element element, mbopt_rows rows, const uint32_t *keys,
                                uint64_t *sums)
{
    const int64_t last = rows.features / LANES * LANES;
    for (int64_t i = 0; i < rows.count; i++) {
        const void *row = mbopt_row_start(&rows, i);
        pair_vec lanes =
            keyed_pairs(raw_tail(element, row, last, (int)(rows.features - last)), keys + last);
        for (int64_t j = 0; j < last; j += LANES)
            lanes += keyed_pairs(raw_vector(element, row, j), keys + j);
        uint64_t sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int lane = 0; lane < LANES / 2; lane++)
            sum += lanes[lane];
        sums[i] = sum;
    }
}

static void keyed_sums(const mbopt_rows *rows, const uint32_t *keys, uint64_t *sums)
{
    MBOPT_FOR_ELEMENT(keyed_sums_as, rows->element, *rows, keys, sums);
}
