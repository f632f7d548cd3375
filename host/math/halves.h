/* bfloat16 and float16, rounded to the nearest, ties to even. In integer arithmetic,
 * which vectorises on every instruction set; compilers call a function for each _Float16. */
#pragma once

#include <string.h>

#include "math/inline.h"
#include "mbopt.h"

MBOPT_INLINE uint32_t mbopt_bits_of(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

MBOPT_INLINE float mbopt_float_of(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

MBOPT_INLINE float mbopt_from_bf16(uint16_t bits)
{
    return mbopt_float_of((uint32_t)bits << 16);
}

MBOPT_INLINE uint16_t mbopt_to_bf16(float value)
{
    const uint32_t bits = mbopt_bits_of(value);
    const bool is_nan = (bits & 0x7fffffff) > 0x7f800000; /* which rounding could carry away */
    return (is_nan ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

/* The exponents' biases differ by 112. */
MBOPT_INLINE float mbopt_from_f16(uint16_t bits)
{
    const int32_t size = bits & 0x7fff;
    const uint32_t subnormal = mbopt_bits_of((float)size * 0x1p-24f);
    const uint32_t other = ((uint32_t)size << 13) + (size < 0x7c00 ? 112u << 23 : 224u << 23);
    return mbopt_float_of((size < 0x400 ? subnormal : other) | (uint32_t)(bits & 0x8000) << 16);
}

MBOPT_INLINE uint16_t mbopt_to_f16(float value)
{
    const uint32_t bits = mbopt_bits_of(value), size = bits & 0x7fffffff;
    /* The last place of 0.5 is 2^-24, as a subnormal's is, so the sum does the rounding. */
    const uint32_t subnormal = mbopt_bits_of(mbopt_float_of(size) + 0.5f) - mbopt_bits_of(0.5f);
    const uint32_t normal = (size - (112u << 23) + 0xfff + (size >> 13 & 1)) >> 13;
    const uint32_t too_large = size > 0x7f800000 ? 0x7e00 : 0x7c00;
    const uint32_t finite = size < mbopt_bits_of(0x1p-14f) ? subnormal : normal;
    return (size < mbopt_bits_of(0x1p16f) ? finite : too_large) | (bits >> 16 & 0x8000);
}

/* For these two, `dtype` is one of the 16-bit types. */
MBOPT_INLINE void mbopt_widen(int dtype, const uint16_t *__restrict__ from, float *__restrict__ to,
                              int count)
{
    if (dtype == MBOPT_DTYPE_BF16)
        for (int i = 0; i < count; i++)
            to[i] = mbopt_from_bf16(from[i]);
    else
        for (int i = 0; i < count; i++)
            to[i] = mbopt_from_f16(from[i]);
}

MBOPT_INLINE void mbopt_narrow(int dtype, const float *__restrict__ from, uint16_t *__restrict__ to,
                               int count)
{
    if (dtype == MBOPT_DTYPE_BF16)
        for (int i = 0; i < count; i++)
            to[i] = mbopt_to_bf16(from[i]);
    else
        for (int i = 0; i < count; i++)
            to[i] = mbopt_to_f16(from[i]);
}
