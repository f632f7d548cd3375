/* The row at any position of a sampler's sequences, in constant time and with no state. */
#pragma once

#include "data/rows.h"
#include "math/batch.h"

typedef struct {
    uint32_t word[4];
} mbopt_random;

/* Philox4x32-10. cuRAND and Random123 give the same bits, but cannot share a file. */
#ifdef __CUDACC__
#include <curand_kernel.h>
#define MBOPT_DRAW static __forceinline__ __device__

MBOPT_DRAW mbopt_random mbopt_philox(uint64_t seed, uint64_t stream)
{
    curandStatePhilox4_32_10_t state;
    curand_init(seed, stream, 0, &state);
    const uint4 bits = curand4(&state);
    return {{bits.x, bits.y, bits.z, bits.w}};
}
#else
#define R123_USE_SSE 0 /* only Philox is wanted */
#include <Random123/philox.h>
#define MBOPT_DRAW MBOPT_INLINE

MBOPT_DRAW mbopt_random mbopt_philox(uint64_t seed, uint64_t stream)
{
    const philox4x32_ctr_t counter = {{0, 0, (uint32_t)stream, (uint32_t)(stream >> 32)}};
    const philox4x32_key_t key = {{(uint32_t)seed, (uint32_t)(seed >> 32)}};
    const philox4x32_ctr_t bits = philox4x32(counter, key);
    return (mbopt_random){{bits.v[0], bits.v[1], bits.v[2], bits.v[3]}};
}
#endif

/* An independent draw: the high half of 64 random bits times the number of rows. */
MBOPT_DRAW mbopt_row_id mbopt_draw_uniform(const mbopt_sampler *sampler, int64_t position)
{
    const mbopt_random bits = mbopt_philox(sampler->seed, position);
    const uint64_t rows = sampler->rows;
    return (bits.word[1] * rows + (bits.word[0] * rows >> 32)) >> 32;
}

/* Only the high bits of the result are well mixed, and only those are used. */
MBOPT_DRAW uint32_t mbopt_keyed_hash(uint32_t value, uint32_t key)
{
    value = (value + key) * 0x7feb352du;
    return (value ^ value >> 15) * 0x846ca68bu;
}

/* hash * count / 2^32, for a count up to 2^16. Products of 64 bits would be slow in vectors. */
MBOPT_DRAW uint32_t mbopt_scale_down(uint32_t hash, uint32_t count)
{
    return ((hash >> 16) * count + ((hash & 0xffff) * count >> 16)) >> 16;
}

/* One round of a Feistel network: each digit of x in turn moves by a hash of the other. Digits are
 * added, not XORed, so the high one needs no power of two and few results fall outside. */
MBOPT_DRAW uint32_t mbopt_feistel_round(const mbopt_domain *domain, const mbopt_random *key,
                                        uint32_t round, uint32_t x)
{
    const uint32_t bits = domain->low_bits, count = domain->high_count;
    const uint32_t tweak = round * 0x9e3779b9u;
    const uint32_t low_key = (round % 2 ? key->word[2] : key->word[0]) + tweak;
    const uint32_t high_key = (round % 2 ? key->word[3] : key->word[1]) + tweak;
    uint32_t high = x >> bits;
    const uint32_t low =
        (x + (mbopt_keyed_hash(high, low_key) >> (32 - bits))) & ((1u << bits) - 1);
    high += mbopt_scale_down(mbopt_keyed_hash(low, high_key), count);
    const uint32_t wrapped = high - count; /* huge, unless `high` has run over */
    return (wrapped < high ? wrapped : high) << bits | low;
}

/* Follows the network's cycle from x to the next value in the domain. */
MBOPT_DRAW uint32_t mbopt_permute(const mbopt_domain *domain, const mbopt_random *key, uint32_t x)
{
    do {
        for (uint32_t round = 0; round < domain->rounds; round++)
            x = mbopt_feistel_round(domain, key, round, x);
    } while (x >= domain->size);
    return x;
}

/* ---- Blocks. A pass lays them in *slots* in a fresh order, with any short one last, and shuffles
 * the *places* in each window of slots. They are cut from a fresh first row, and wrap around. ----
 */

MBOPT_DRAW mbopt_random mbopt_window_key(const mbopt_random *key, uint32_t window)
{
    mbopt_random own;
    for (int i = 0; i < 4; i++) {
        const uint32_t bits = mbopt_keyed_hash(window, key->word[i]);
        own.word[i] = bits ^ bits >> 16;
    }
    return own;
}

MBOPT_DRAW uint32_t mbopt_first_block_row(const mbopt_sampler *sampler, const mbopt_random *key)
{
    return (key->word[0] ^ key->word[1] ^ key->word[2] ^ key->word[3]) * (uint64_t)sampler->rows >>
           32;
}

/* What to permute to find the block at a place. The short block's answer is not used. */
MBOPT_DRAW uint32_t mbopt_slot_of(const mbopt_sampler *sampler, uint32_t place)
{
    const uint32_t slot = place >> sampler->block_bits;
    return slot < sampler->order.size ? slot : 0;
}

MBOPT_DRAW mbopt_row_id mbopt_row_in_block(const mbopt_sampler *sampler, uint32_t first_row,
                                           uint32_t block, uint32_t place)
{
    const uint32_t bits = sampler->block_bits, to_end = (uint32_t)sampler->rows - first_row;
    const uint32_t offset =
        place >> bits < sampler->order.size ? block << bits | (place & ((1u << bits) - 1)) : place;
    return offset < to_end ? offset + first_row : offset - to_end;
}

MBOPT_DRAW mbopt_row_id mbopt_row_at_place(const mbopt_sampler *sampler, const mbopt_random *key,
                                           uint32_t place)
{
    const uint32_t block = mbopt_permute(&sampler->order, key, mbopt_slot_of(sampler, place));
    return mbopt_row_in_block(sampler, mbopt_first_block_row(sampler, key), block, place);
}

/* `key` is mbopt_philox(seed, the batch's stream). */
MBOPT_DRAW mbopt_row_id mbopt_draw(const mbopt_sampler *sampler, const mbopt_random *key,
                                   int64_t position)
{
    if (sampler->kind == MBOPT_SAMPLING_CYCLIC)
        return position;
    if (sampler->kind == MBOPT_SAMPLING_REPLACE)
        return mbopt_draw_uniform(sampler, position);
    if (sampler->kind != MBOPT_SAMPLING_BLOCKS)
        return mbopt_permute(&sampler->order, key, position);
    const mbopt_window window = mbopt_window_at(sampler, position);
    const mbopt_random own = mbopt_window_key(key, window.index);
    return mbopt_row_at_place(
        sampler, key, window.first + mbopt_permute(&window.domain, &own, position - window.first));
}
