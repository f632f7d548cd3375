#include "cpu/kernels.h"

extern const mbopt_cpu_kernels mbopt_kernels_baseline, mbopt_kernels_avx2, mbopt_kernels_avx512;

const mbopt_cpu_kernels *mbopt_cpu_kernels_for(mbopt_simd simd)
{
    const bool any = simd == MBOPT_SIMD_AUTO;
#ifdef __x86_64__
    if ((any || simd == MBOPT_SIMD_AVX512) && __builtin_cpu_supports("avx512f") &&
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq"))
        return &mbopt_kernels_avx512;
    if ((any || simd == MBOPT_SIMD_AVX2) && __builtin_cpu_supports("avx2") &&
        __builtin_cpu_supports("fma"))
        return &mbopt_kernels_avx2;
#endif
    return any || simd == MBOPT_SIMD_BASELINE ? &mbopt_kernels_baseline : NULL;
}
