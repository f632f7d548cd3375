/* Sixteen bytes of text at a time, in the vectors that every processor has. */
#pragma once

#include <stdint.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* A comparison gives -1 in each byte where it holds, and 0 elsewhere. */
typedef int8_t mbopt_bytes __attribute__((vector_size(16)));
typedef uint64_t mbopt_two_words __attribute__((vector_size(16)));

static inline mbopt_bytes mbopt_bytes_at(const void *text)
{
    mbopt_bytes bytes;
    memcpy(&bytes, text, sizeof bytes);
    return bytes;
}

/* True in the first `count` bytes, where that is from 0 to 32. */
static inline mbopt_bytes mbopt_first_bytes(int64_t count)
{
    static const int64_t ones_then_zeros[] = {-1, -1, -1, -1, 0, 0};
    return mbopt_bytes_at((const char *)ones_then_zeros + 32 - count);
}

/* A bit for each byte of a comparison, the first lowest. */
static inline uint32_t mbopt_bytes_to_bits(mbopt_bytes truths)
{
#ifdef __SSE2__
    return _mm_movemask_epi8((__m128i)truths);
#else
    const mbopt_two_words bits = (mbopt_two_words)truths & 0x8040201008040201u;
    const uint64_t sum_to_top = 0x0101010101010101u;
    return (uint32_t)(bits[0] * sum_to_top >> 56 | bits[1] * sum_to_top >> 56 << 8);
#endif
}
