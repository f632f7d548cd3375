#include "core/error.h"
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

mbopt_status mbopt_cpu_kernels_find(mbopt_simd simd, const mbopt_cpu_kernels **kernels)
{
    *kernels = mbopt_cpu_kernels_for(simd);
    if (*kernels)
        return MBOPT_OK;
    return mbopt_fail(MBOPT_ERR_DEVICE,
                      "this processor lacks the instruction set asked for; its best is %s",
                      mbopt_cpu_kernels_for(MBOPT_SIMD_AUTO)->name);
}
