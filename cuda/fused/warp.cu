#include "fused/kernel.cuh"

const void *mbopt::warp_kernel(int outputs)
{
    return kernel_for<WarpTeam, true>(outputs);
}
