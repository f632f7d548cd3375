/* Kernels that give each item to one thread, whatever the number of items. */
#pragma once

#include "math/inline.h"
#include "runtime/check.h"

namespace mbopt {

constexpr int THREADS = 256;

template <typename... Parameters, typename... Arguments>
void launch_over(int64_t items, cudaStream_t stream, void (*kernel)(Parameters...),
                 const Arguments &...arguments)
{
    constexpr int MAX_BLOCKS = 4096; // several waves on the largest card
    cudaLaunchConfig_t config = {};
    config.gridDim = mbopt_max(1, mbopt_min(mbopt_ceil_div(items, THREADS), MAX_BLOCKS));
    config.blockDim = THREADS;
    config.stream = stream;
    check(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a kernel");
}

__device__ inline int64_t first_item()
{
    return int64_t{blockIdx.x} * THREADS + threadIdx.x;
}

__device__ inline int64_t item_stride()
{
    return int64_t{gridDim.x} * THREADS;
}

} // namespace mbopt
