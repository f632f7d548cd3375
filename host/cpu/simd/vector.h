/* The widest vector of floats that this build of the loops can use. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "math/halves.h"

#if defined(__AVX512F__)
#define LANES 16
#define REGISTERS 32
#define EVEN_LANES 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30
#define ODD_LANES 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31
#elif defined(__AVX2__)
#define LANES 8
#define REGISTERS 16
/* Within each half, since AVX2 has no shuffle of two vectors across their halves. */
#define EVEN_LANES 0, 2, 8, 10, 4, 6, 12, 14
#define ODD_LANES 1, 3, 9, 11, 5, 7, 13, 15
#else
#define LANES 4
#define REGISTERS 16
#define EVEN_LANES 0, 2, 4, 6
#define ODD_LANES 1, 3, 5, 7
#endif

#ifdef __x86_64__
#include <immintrin.h>
#endif

/* glibc declares libmvec's vector forms only under -ffast-math, which would also assume that
 * nothing overflows. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#if __GLIBC_PREREQ(2, 35)
__attribute__((simd("notinbranch"))) float expf(float), log1pf(float);
#endif
#endif

typedef float vec __attribute__((vector_size(4 * LANES), may_alias));
typedef float quad __attribute__((vector_size(16), may_alias));
typedef int32_t int_vec __attribute__((vector_size(4 * LANES)));

#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (int_vec){__VA_ARGS__})
#endif

/* For loops whose bounds are constants once they are inlined, so that arrays become registers. */
#define UNROLLED _Pragma("GCC unroll 16")

/* The vector at an aligned address. */
#define VEC(address) (*(vec *)(address))

MBOPT_INLINE vec load_floats(const float *values)
{
    /* Not by memcpy, which GCC sends through the stack when registers are short. */
    typedef vec unaligned __attribute__((aligned(1)));
    return *(const unaligned *)values;
}

/* The vector at an aligned address, in a register. Left to itself, the compiler would load it anew
 * for each use, and the loads would then outnumber what the processor can do. */
MBOPT_INLINE vec load_once(const float *address)
{
    vec loaded = VEC(address);
#ifdef __x86_64__
    __asm__("" : "+v"(loaded));
#endif
    return loaded;
}

/* Stops the compiler from turning a loop's scattered loads into gathers, which are slower. */
#ifdef __x86_64__
#define KEEP_SCALAR(value) __asm__("" : "+v"(value))
#else
#define KEEP_SCALAR(value) (void)(value)
#endif

MBOPT_INLINE vec load_bytes(const uint8_t *values)
{
#if LANES == 16
    return _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)values)));
#elif LANES == 8
    return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)values)));
#elif defined(__x86_64__)
    const __m128i zero = _mm_setzero_si128();
    return _mm_cvtepi32_ps(
        _mm_unpacklo_epi16(_mm_unpacklo_epi8(_mm_loadu_si32(values), zero), zero));
#else
    return (vec){values[0], values[1], values[2], values[3]};
#endif
}

/* A bfloat16 is the high half of a float. */
MBOPT_INLINE vec load_bf16(const void *values)
{
#if LANES == 16
    return (vec)_mm512_slli_epi32(_mm512_cvtepu16_epi32(_mm256_loadu_si256(values)), 16);
#elif LANES == 8
    return (vec)_mm256_slli_epi32(_mm256_cvtepu16_epi32(_mm_loadu_si128(values)), 16);
#elif defined(__x86_64__)
    return (vec)_mm_unpacklo_epi16(_mm_setzero_si128(), _mm_loadl_epi64(values));
#else
    uint16_t bits[LANES];
    memcpy(bits, values, sizeof bits);
    return (vec){mbopt_from_bf16(bits[0]), mbopt_from_bf16(bits[1]), mbopt_from_bf16(bits[2]),
                 mbopt_from_bf16(bits[3])};
#endif
}

/* How far the load of `count` floats reaches. Lanes that are masked off still wait for memory. */
MBOPT_INLINE int floats_spanned(int count)
{
    return LANES > 4 && count > 4 ? LANES : (int)(sizeof(quad) / sizeof(float));
}

/* The rest read only `count` values, at most LANES, and give zeros after them. */
MBOPT_INLINE vec load_few_floats(const float *values, int count)
{
#if LANES == 16
    if (floats_spanned(count) == 4)
        return _mm512_zextps128_ps512(_mm_maskz_loadu_ps((1u << count) - 1, values));
    return _mm512_maskz_loadu_ps((1u << count) - 1, values);
#elif LANES == 8
    const __m256i mask = (__m256i)((int_vec){0, 1, 2, 3, 4, 5, 6, 7} < count);
    if (floats_spanned(count) == 4)
        return _mm256_zextps128_ps256(_mm_maskload_ps(values, _mm256_castsi256_si128(mask)));
    return _mm256_maskload_ps(values, mask);
#else
    return (vec){count > 0 ? values[0] : 0, count > 1 ? values[1] : 0, count > 2 ? values[2] : 0,
                 count > 3 ? values[3] : 0};
#endif
}

/* At most 8 bytes, by loads that may overlap: a memcpy of unknown length would be a call. */
MBOPT_INLINE uint64_t load_short_word(const uint8_t *bytes, int count)
{
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the first byte is the lowest");
    if (count >= 4) {
        uint32_t first, last;
        memcpy(&first, bytes, sizeof first);
        memcpy(&last, bytes + count - 4, sizeof last);
        return first | (uint64_t)last << 8 * (count - 4);
    }
    return count <= 0 ? 0
                      : bytes[0] | bytes[count / 2] << 8 * (count / 2) |
                            bytes[count - 1] << 8 * (count - 1);
}

MBOPT_INLINE vec load_few_bytes(const uint8_t *values, int count)
{
#if LANES == 16
    return _mm512_cvtepi32_ps(
        _mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8((1u << count) - 1, values)));
#else
    const uint64_t word = load_short_word(values, count);
    return load_bytes((const uint8_t *)&word);
#endif
}

MBOPT_INLINE vec load_few_bf16(const void *values, int count)
{
#if LANES == 16
    const __m256i bits = _mm256_maskz_loadu_epi16((1u << count) - 1, values);
#else
    const uint8_t *bytes = values;
    const uint64_t bits __attribute__((vector_size(16))) = {
        load_short_word(bytes, 2 * (int)mbopt_min(count, 4)),
        LANES > 4 && count > 4 ? load_short_word(bytes + 8, 2 * count - 8) : 0};
#endif
    return load_bf16(&bits);
}

MBOPT_INLINE void store_or_add(float *place, vec value, bool adds)
{
    if (adds)
        value += VEC(place);
    VEC(place) = value;
}

/* Adds a product to each of two sums in turn, which halves the chain of additions. */
MBOPT_INLINE void add_in_turn(vec *sum, vec *other_sum, vec a, vec b)
{
    const vec longer = *other_sum + a * b;
    *other_sum = *sum;
    *sum = longer;
}

MBOPT_INLINE vec select_lanes(int_vec condition, vec yes, vec no)
{
    return (vec)((condition & (int_vec)yes) | (~condition & (int_vec)no));
}

/* The sums of neighbouring lanes, a's before b's. */
MBOPT_INLINE vec add_pairs(vec a, vec b)
{
    return SHUFFLE(a, b, EVEN_LANES) + SHUFFLE(a, b, ODD_LANES);
}

/* Halves the lanes that each of four vectors has twice, so that together they fill one. */
MBOPT_INLINE vec fold_four(vec a, vec b, vec c, vec d)
{
    return add_pairs(add_pairs(a, b), add_pairs(c, d));
}

/* Given two results of fold_four(), writes the sums of the lanes of their eight vectors. */
MBOPT_INLINE void store_eight_sums(float *sums, vec first, vec second)
{
#if LANES == 4
    memcpy(sums, &first, sizeof first);
    memcpy(sums + 4, &second, sizeof second);
#elif LANES == 8
    _mm256_storeu_ps(sums, _mm256_blend_ps(first, second, 0xf0) +
                               _mm256_permute2f128_ps(first, second, 0x21));
#else
    const vec halved = add_pairs(first, second), folded = add_pairs(halved, halved);
    memcpy(sums, &folded, 8 * sizeof *sums);
#endif
}

MBOPT_INLINE float sum_lanes(vec a)
{
    const union {
        vec whole;
        quad part[LANES / 4];
    } split = {a};
    quad sum = split.part[0];
    UNROLLED
    for (int i = 1; i < LANES / 4; i++)
        sum += split.part[i];
    return (sum[0] + sum[2]) + (sum[1] + sum[3]);
}

/* A decaying average ends as a subnormal number, on which many processors take 100 times as long.
 * These bracket a stretch in which subnormals count as zero, as they do in the kernels. */
MBOPT_INLINE unsigned flush_subnormals(void)
{
#ifdef __x86_64__
    const unsigned before = _mm_getcsr();
    _mm_setcsr(before | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
    return before;
#else
    return 0;
#endif
}

MBOPT_INLINE void restore_subnormals(unsigned before)
{
#ifdef __x86_64__
    _mm_setcsr(before);
#else
    (void)before;
#endif
}
