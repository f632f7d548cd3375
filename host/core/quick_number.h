/* Reads the usual numbers of a large file with no branch on their sign or length, which would cost
 * more in wrong guesses than the digits do in work. core/number.h reads every other one. */
#pragma once

#include <stdbool.h>

#include "core/bytes.h"

/* It looks at no more than this from the start of a number, wherever that ends. */
enum { MBOPT_QUICK_NUMBER_BYTES = 50 };

static inline mbopt_bytes mbopt_digits_at(const char *text)
{
    typedef uint8_t wrapping __attribute__((vector_size(16)));
    const wrapping digits_lowest = (wrapping)mbopt_bytes_at(text) + (0x80 - '0');
    return (mbopt_bytes)digits_lowest < INT8_MIN + 10;
}

/* Sixteen digits from 0 to 9, as a whole number. */
static inline double mbopt_join_digits(mbopt_bytes digits)
{
    typedef uint16_t pairs __attribute__((vector_size(16)));
    const pairs twos = (pairs)digits * (10 << 8 | 1) >> 8;
#ifdef __SSE2__
    const __m128i fours = _mm_madd_epi16((__m128i)twos, _mm_set1_epi32(1 << 16 | 100));
    const __m128d eights = _mm_cvtepi32_pd(
        _mm_madd_epi16(_mm_packs_epi32(fours, fours), _mm_set1_epi32(1 << 16 | 10000)));
#else
    typedef uint32_t quartets __attribute__((vector_size(16)));
    const quartets fours = (quartets)twos * (100 << 16 | 1) >> 16;
    const mbopt_two_words halves = (mbopt_two_words)fours;
    const uint32_t eights[] = {halves[0] * (10000ull << 32 | 1) >> 32,
                               halves[1] * (10000ull << 32 | 1) >> 32};
#endif
    return (double)eights[0] * 1e8 + (double)eights[1];
}

/* Reads a minus, digits around any `point`, in under 32 bytes, and an exponent as printf writes it.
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
    const mbopt_bytes bytes = mbopt_bytes_at(text), is_digit = mbopt_digits_at(text);
    const uint64_t others =
        ~(uint64_t)(mbopt_bytes_to_bits(is_digit) |
                    mbopt_bytes_to_bits(mbopt_digits_at(text + 16)) << 16 | is_negative);
    const uint64_t mark = others & -others & mbopt_bytes_to_bits(bytes == (int8_t)point);
    const int64_t whole = __builtin_ctzll(others), length = __builtin_ctzll(others ^ mark);
    if (length == is_negative + (mark != 0) || whole >= 16 || length >= 32)
        return NULL;
    const char *end = text + length;
    int64_t power = whole - 16;
    if ((*end | 0x20) == 'e') {
        if ((end[1] != '-' && end[1] != '+') ||
            (mbopt_bytes_to_bits(mbopt_digits_at(end + 2)) & 7) != 3)
            return NULL;
        power += (end[1] == '-' ? -1 : 1) * (10 * (end[2] - '0') + end[3] - '0');
        end += 4;
        if (power < LEAST_POWER || power >= LEAST_POWER + POWERS)
            return NULL;
    }
    /* The minus becomes a zero, and the fraction closes up on the whole part. */
    const mbopt_bytes is_whole = mbopt_first_bytes(whole);
    const double digits = mbopt_join_digits(
        (bytes & is_digit & 0x0f & is_whole) |
        (mbopt_bytes_at(text + 1) & 0x0f & mbopt_first_bytes(length - 1) & ~is_whole));
    const double near = digits * (tens[power - LEAST_POWER] * signs[is_negative]);
    *value = (float)near;
    /* Digits left out after twelve that count, and three roundings, put `near` off by less than
     * 2^17 in its last place. That matters only halfway between two floats, where the 29 bits that
     * a float lacks are 2^28. */
    uint64_t bits;
    memcpy(&bits, &near, sizeof bits);
    const bool is_near_tie = (bits - (1 << 28) + (1 << 17)) % (1 << 29) <= 2 << 17;
    return is_near_tie || (length > 16 && digits < 1e11) ? NULL : end;
}

/* Quicker still, where the length is known. Returns whether it is from 1 to 8 digits alone. */
static inline bool mbopt_parse_short_whole(const char *text, int length, float *value)
{
    if (length < 1 || length > 8)
        return false;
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
