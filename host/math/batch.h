/* Which stretch of which random sequence makes up the batch at each step. */
#pragma once

#include "math/inline.h"
#include "mbopt.h"

/* The numbers below `size`, to be permuted within 2^low_bits * high_count, which is just over it.
 */
typedef struct {
    uint32_t size, low_bits, high_count, rounds;
} mbopt_domain;

typedef struct {
    mbopt_sampling kind;
    uint64_t seed;
    int64_t rows, batch_size;
    int64_t steps_per_pass; /* where there are passes */
    mbopt_domain order;     /* the rows, or under `blocks` the whole blocks */

    /* Under `blocks`. The last window takes in the rows that would not fill another. */
    uint32_t block_bits, windows;
    mbopt_domain window, last_window;
} mbopt_sampler;

/* Positions first to first + count - 1 of the sequence numbered `stream`. */
typedef struct {
    int64_t stream, first, count;
} mbopt_batch;

MBOPT_INLINE mbopt_domain mbopt_domain_of(int64_t size)
{
    uint32_t low_bits = 1;
    while (INT64_C(1) << 2 * low_bits < size)
        low_bits++;
    const uint32_t high_count = mbopt_max(2, mbopt_ceil_div(size, INT64_C(1) << low_bits));
    const uint32_t rounds = size <= 256 ? 16 : 4; /* a small domain mixes slowly */
    const mbopt_domain made = {(uint32_t)size, low_bits, high_count, rounds};
    return made;
}

/* Either size may be MBOPT_AUTO. A block is then a share of the file, and not a number of rows, so
 * that it is a long read whenever the file is large, however narrow or wide its rows are. */
MBOPT_INLINE void mbopt_sampler_set_blocks(mbopt_sampler *sampler, int64_t block_rows,
                                           int64_t window_blocks)
{
    enum { FEWEST_BLOCKS = 8192, WINDOW_BLOCKS = 256 };
    if (sampler->kind != MBOPT_SAMPLING_BLOCKS)
        return;
    const int64_t rows = sampler->rows;
    const int64_t most =
        block_rows == MBOPT_AUTO ? rows / FEWEST_BLOCKS : mbopt_min(block_rows, rows);
    uint32_t bits = 0;
    while (INT64_C(2) << bits <= most)
        bits++;
    const int64_t blocks = window_blocks == MBOPT_AUTO ? (int64_t)WINDOW_BLOCKS : window_blocks;
    const int64_t window = mbopt_min(blocks, rows >> bits) << bits;
    sampler->order = mbopt_domain_of(rows >> bits);
    sampler->block_bits = bits;
    sampler->windows = rows / window;
    sampler->window = mbopt_domain_of(window);
    sampler->last_window = mbopt_domain_of(window + rows % window);
}

MBOPT_INLINE mbopt_sampler mbopt_sampler_make(mbopt_sampling kind, uint64_t seed, int64_t rows,
                                              int64_t batch_size, bool drop_last)
{
    if (kind != MBOPT_SAMPLING_REPLACE && batch_size >= rows) {
        kind = MBOPT_SAMPLING_CYCLIC; /* a full batch has no order */
        batch_size = rows;
    }
    const int64_t steps = drop_last ? rows / batch_size : mbopt_ceil_div(rows, batch_size);
    const mbopt_domain all = mbopt_domain_of(rows);
    mbopt_sampler made = {kind, seed, rows, batch_size, steps, all, 0, 1, all, all};
    mbopt_sampler_set_blocks(&made, MBOPT_AUTO, MBOPT_AUTO);
    return made;
}

MBOPT_INLINE bool mbopt_sampler_has_passes(const mbopt_sampler *sampler)
{
    return sampler->kind != MBOPT_SAMPLING_REPLACE && sampler->kind != MBOPT_SAMPLING_SUBSET;
}

/* The positions of a pass from `first`, among which `blocks` shuffles. */
typedef struct {
    uint32_t index, first;
    mbopt_domain domain;
} mbopt_window;

MBOPT_INLINE mbopt_window mbopt_window_at(const mbopt_sampler *sampler, uint32_t position)
{
    const uint32_t last = sampler->windows - 1;
    const uint32_t index = mbopt_min(position / sampler->window.size, last);
    const mbopt_window found = {index, index * sampler->window.size,
                                index == last ? sampler->last_window : sampler->window};
    return found;
}

MBOPT_INLINE mbopt_batch mbopt_batch_at(const mbopt_sampler *sampler, int64_t step)
{
    mbopt_batch batch = {0, 0, sampler->batch_size};
    if (mbopt_sampler_has_passes(sampler)) {
        batch.stream = step / sampler->steps_per_pass;
        batch.first = step % sampler->steps_per_pass * sampler->batch_size;
        batch.count = mbopt_min(batch.count, sampler->rows - batch.first);
    } else if (sampler->kind == MBOPT_SAMPLING_SUBSET) {
        batch.stream = step;
    } else {
        batch.first = step * sampler->batch_size;
    }
    return batch;
}

/* The rows in a whole pass: all of them, unless the last batch is dropped. */
MBOPT_INLINE int64_t mbopt_rows_per_pass(const mbopt_sampler *sampler)
{
    return mbopt_min(sampler->rows, sampler->steps_per_pass * sampler->batch_size);
}

/* Where a step's batch starts, along the sequences laid end to end. The rows there do not depend on
 * the batch size, unless each step draws a subset. */
MBOPT_INLINE int64_t mbopt_position_of(const mbopt_sampler *sampler, int64_t step)
{
    const mbopt_batch batch = mbopt_batch_at(sampler, step);
    return batch.stream * sampler->rows + batch.first;
}

/* The first step that starts at or after a position. */
MBOPT_INLINE int64_t mbopt_step_from(const mbopt_sampler *sampler, int64_t position)
{
    if (!mbopt_sampler_has_passes(sampler))
        return mbopt_ceil_div(position, sampler->batch_size);
    const int64_t in_pass = mbopt_ceil_div(position % sampler->rows, sampler->batch_size);
    return position / sampler->rows * sampler->steps_per_pass +
           mbopt_min(in_pass, sampler->steps_per_pass);
}
