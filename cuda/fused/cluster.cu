#include "fused/kernel.cuh"

const void *mbopt::cluster_kernel(int outputs)
{
    return kernel_for<ClusterTeam, true>(outputs);
}
