/* The headers in this folder are compiled as C for the CPU, and as CUDA for the kernels. */
#pragma once

#include <stdint.h>

#ifdef __CUDACC__
#define MBOPT_INLINE static __forceinline__ __host__ __device__
#else
#define MBOPT_INLINE static inline __attribute__((always_inline, unused))
#endif

MBOPT_INLINE int64_t mbopt_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

MBOPT_INLINE int64_t mbopt_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

MBOPT_INLINE int64_t mbopt_ceil_div(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}

MBOPT_INLINE int64_t mbopt_round_up(int64_t a, int64_t multiple)
{
    return mbopt_ceil_div(a, multiple) * multiple;
}
