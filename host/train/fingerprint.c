#include "train/fingerprint.h"

#include <stdlib.h>

#include "core/error.h"
#include "core/threads.h"
#include "cpu/kernels.h"
#include "data/card_rows.h"
#include "ranks/ranks.h"

enum { SAMPLE_ROWS = 64, ROWS_AT_ONCE = 256, ENTRIES_TO_WAKE = 1 << 20 };

/* The finaliser of SplitMix64. */
static uint64_t mix(uint64_t x)
{
    x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
    return x ^ x >> 31;
}

/* Sums of these do not depend on the order of their terms, so any threads give the same. */
static uint64_t mix_at(int64_t row, uint64_t x)
{
    return mix(x + (uint64_t)(row + 1) * UINT64_C(0x9e3779b97f4a7c15));
}

/* Both zeros give 0. */
MBOPT_INLINE uint32_t bits_of(float value)
{
    return mbopt_bits_of(value + 0.0f);
}

/* Each value's bits times its column's key, so a zero counts the same whether it is stored or not.
 * The product is exact, so no change to one value goes unseen. */
static void sum_rows(mbopt_rows rows, const uint32_t *keys, uint64_t *sums)
{
    if (!rows.starts) {
        mbopt_cpu_kernels_for(MBOPT_SIMD_AUTO)->keyed_sums(&rows, keys, sums);
        return;
    }
    const float *values = rows.values;
    for (int64_t i = 0; i < rows.count; i++) {
        uint64_t sum = 0;
        for (int64_t e = rows.starts[i]; e < rows.starts[i + 1]; e++)
            sum += (uint64_t)bits_of(values[e]) * keys[rows.columns[e]];
        sums[i] = sum;
    }
}

static void hash_rows(void *context, int64_t first, int64_t end)
{
    mbopt_hasher *hasher = context;
    uint64_t hash = 0, sums[ROWS_AT_ONCE];
    for (int64_t count; first < end; first += count) {
        count = mbopt_min(ROWS_AT_ONCE, end - first);
        sum_rows(mbopt_rows_from(hasher->rows, first, count), hasher->keys, sums);
        for (int64_t i = 0; i < count; i++)
            hash += mix_at(hasher->first_row + first + i, sums[i]);
    }
    hasher->hash += hash;
}

mbopt_status mbopt_hasher_open(const mbopt_data *data, int64_t first_row, mbopt_hasher *hasher)
{
    const mbopt_rows *rows = &data->rows;
    *hasher = (mbopt_hasher){rows, first_row,
                             calloc(rows->features + MBOPT_MOST_LANES, sizeof *hasher->keys),
                             .bystander = {hash_rows, hasher}};
    if (!hasher->keys)
        return mbopt_fail(MBOPT_ERR_MEMORY, "%s: no memory for its fingerprint", data->name);
    for (int64_t j = 0; j < rows->features; j++)
        hasher->keys[j] = (uint32_t)mix_at(j, 0) | 1;
    return MBOPT_OK;
}

static uint64_t hash_all_rows(mbopt_hasher *hasher, int most_threads)
{
    const mbopt_rows *rows = hasher->rows;
    const int threads = (int)mbopt_min(mbopt_thread_limit(most_threads),
                                       1 + mbopt_entry_count(rows) / ENTRIES_TO_WAKE);
#pragma omp parallel for num_threads(threads)
    for (int thread = 0; thread < threads; thread++)
        hash_rows(hasher, rows->count * thread / threads, rows->count * (thread + 1) / threads);
    return hasher->hash;
}

static mbopt_status hash_some_rows(const mbopt_rows *rows, int64_t first, int64_t all,
                                   const uint32_t *keys, uint64_t *hash)
{
    const int64_t step = mbopt_ceil_div(all, SAMPLE_ROWS), earlier = mbopt_ceil_div(first, step);
    mbopt_row_id ids[SAMPLE_ROWS];
    int count = 0;
    for (int64_t i = earlier * step - first; i < rows->count; i += step)
        ids[count++] = i;
    mbopt_row_view view;
    const mbopt_status status = mbopt_view_rows(rows, ids, count, &view);
    for (int i = 0; !status && i < count; i++) {
        uint64_t sum;
        sum_rows(mbopt_rows_from(&view.rows, ids[i], 1), keys, &sum);
        *hash += mix_at(earlier + i, sum);
    }
    free(view.fetched);
    return status;
}

static uint64_t hash_column(const float *values, int64_t first, int64_t count)
{
    uint64_t hash = 0;
    for (int64_t i = 0; values && i < count; i++)
        hash += mix_at(first + i, bits_of(values[i]));
    return hash;
}

mbopt_status mbopt_fingerprint_take(const mbopt_data *data, uint64_t hash, const float *targets,
                                    float target_offset, int threads, mbopt_ranks *ranks,
                                    mbopt_fingerprint *print)
{
    const mbopt_rows *rows = &data->rows;
    int64_t counts[] = {rows->count, rows->on_card}, before[2];
    mbopt_status status = mbopt_ranks_scan(ranks, counts, before, 2);
    if (status)
        return status;
    mbopt_hasher hasher;
    status = mbopt_hasher_open(data, before[0], &hasher);
    if (status)
        return status;
    *print = (mbopt_fingerprint){
        .targets = hash_column(targets, before[0], rows->count),
        .weights = hash_column(data->weights, before[0], rows->count),
        .values = counts[1] ? 0
                  : hash    ? hash
                            : hash_all_rows(&hasher, threads),
    };
    status = hash_some_rows(rows, before[0], counts[0], hasher.keys, &print->some_values);
    if (!status)
        status =
            mbopt_ranks_reduce(ranks, MBOPT_ADD_INT64S, print, sizeof *print / sizeof(int64_t));
    print->targets += bits_of(target_offset);
    free(hasher.keys);
    return status;
}

const char *mbopt_fingerprints_differ_in(const mbopt_fingerprint *a, const mbopt_fingerprint *b)
{
    if (a->some_values != b->some_values || (a->values && b->values && a->values != b->values))
        return "feature values";
    if (a->targets != b->targets)
        return "labels";
    return a->weights != b->weights ? "row weights" : NULL;
}

uint32_t mbopt_fingerprint_digest(const mbopt_fingerprint *print)
{
    return (uint32_t)mix(mix(mix(print->targets) + print->weights) +
                         (print->values ? print->values : print->some_values));
}
