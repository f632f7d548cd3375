/* Reads the usual numbers of a large file with no branch on their sign or length, which would cost
 * more in wrong guesses than the digits do in work. core/number.h reads every other one. */
#pragma once

#include <stdbool.h>

#include "core/bytes.h"

/* It looks at no more than this from the start of a number, wherever that ends. */
enum { MBOPT_QUICK_NUMBER_BYTES = 50 };

static inline uint32_t mbopt_digit_bits(const char *text)
{
    typedef uint8_t wrapping __attribute__((vector_size(16)));
    const wrapping digits_lowest = (wrapping)mbopt_bytes_at(text) + (0x80 - '0');
    return mbopt_bytes_to_bits((mbopt_bytes)digits_lowest < INT8_MIN + 10);
}

/* The first 16 of `count` digits as a whole number, with zeros after them if they are fewer. The
 * byte that follows the first `whole` of them is passed over. */
static inline int64_t mbopt_leading_digits(const char *text, int64_t whole, int64_t count)
{
    typedef uint16_t pairs __attribute__((vector_size(16)));
    const mbopt_bytes is_whole = mbopt_first_bytes(whole);
    const mbopt_bytes digits =
        ((mbopt_bytes_at(text) & is_whole) | (mbopt_bytes_at(text + 1) & ~is_whole)) &
        mbopt_first_bytes(count) & 0x0f;
    const pairs twos = (pairs)digits * (10 << 8 | 1) >> 8;
#ifdef __SSE2__
    const __m128i fours = _mm_madd_epi16((__m128i)twos, _mm_set1_epi32(1 << 16 | 100));
    const __m128i both =
        _mm_madd_epi16(_mm_packs_epi32(fours, fours), _mm_set1_epi32(1 << 16 | 10000));
    const uint64_t eights = ((mbopt_two_words)both)[0];
    return (int64_t)((eights & UINT32_MAX) * 100000000 + (eights >> 32));
#else
    typedef uint32_t quartets __attribute__((vector_size(16)));
    const quartets fours = (quartets)twos * (100 << 16 | 1) >> 16;
    const mbopt_two_words eights = (mbopt_two_words)fours * (10000ull << 32 | 1) >> 32;
    return (int64_t)(eights[0] * 100000000 + eights[1]);
#endif
}

/* Reads a minus, under 32 bytes of digits around any `point`, and an exponent as printf writes it.
 * Returns their end, with *value finite and rightly rounded; or else NULL. */
static inline const char *mbopt_parse_float_quickly(char point, const char *text, float *value)
{
    enum { LEAST_POWER = -32, POWERS = 48 };
    static const double tens[POWERS] = {
        1e-32, 1e-31, 1e-30, 1e-29, 1e-28, 1e-27, 1e-26, 1e-25, 1e-24, 1e-23, 1e-22, 1e-21,
        1e-20, 1e-19, 1e-18, 1e-17, 1e-16, 1e-15, 1e-14, 1e-13, 1e-12, 1e-11, 1e-10, 1e-9,
        1e-8,  1e-7,  1e-6,  1e-5,  1e-4,  1e-3,  1e-2,  1e-1,  1e0,   1e1,   1e2,   1e3,
        1e4,   1e5,   1e6,   1e7,   1e8,   1e9,   1e10,  1e11,  1e12,  1e13,  1e14,  1e15};
    static const double signs[] = {1, -1};
    const int64_t is_negative = *text == '-';
    text += is_negative;
    const uint64_t others = ~(uint64_t)(mbopt_digit_bits(text) | mbopt_digit_bits(text + 16) << 16);
    const int64_t whole = __builtin_ctzll(others);
    const int64_t has_point = text[whole] == point;
    const int64_t length = __builtin_ctzll(others & (others - has_point));
    const int64_t count = length - has_point;
    if (count == 0 || length >= 32)
        return NULL;
    const char *end = text + length;
    int64_t power = whole - 16;
    if ((*end | 0x20) == 'e') {
        if ((end[1] != '-' && end[1] != '+') || (mbopt_digit_bits(end + 2) & 7) != 3)
            return NULL;
        power += (end[1] == '-' ? -1 : 1) * (10 * (end[2] - '0') + end[3] - '0');
        end += 4;
        if (power < LEAST_POWER || power >= LEAST_POWER + POWERS)
            return NULL;
    }
    const int64_t digits = mbopt_leading_digits(text, whole, count);
    const double near = (double)digits * (tens[power - LEAST_POWER] * signs[is_negative]);
    *value = (float)near;
    /* Digits left out after twelve that count, and three roundings, put `near` off by less than
     * 2^17 in its last place. That matters only halfway between two floats, where the 29 bits that
     * a float lacks are 2^28. */
    uint64_t bits;
    memcpy(&bits, &near, sizeof bits);
    const bool is_near_tie = (bits - (1 << 28) + (1 << 17)) % (1 << 29) <= 2 << 17;
    return is_near_tie || ((count > 16) & (digits < 100000000000)) ? NULL : end;
}

/* Quicker still, if `text` is known to have from 1 to 8 bytes. Returns whether all are digits. */
static inline bool mbopt_parse_short_whole(const char *text, int length, float *value)
{
    uint64_t bytes;
    memcpy(&bytes, text, sizeof bytes);
    bytes = (bytes ^ 0x3030303030303030u) << (64 - 8 * length);
    if ((bytes | (bytes + 0x7676767676767676u)) & 0x8080808080808080u)
        return false;
    bytes = bytes * (10 << 8 | 1) >> 8 & 0x00ff00ff00ff00ffu;
    bytes = bytes * (100 << 16 | 1) >> 16 & 0x0000ffff0000ffffu;
    *value = (float)(int32_t)(bytes * (10000ull << 32 | 1) >> 32);
    return true;
}
