#include "fused/kernel.cuh"

const void *mbopt::block_kernel(int outputs, bool on_chip)
{
    return on_chip ? kernel_for<BlockTeam, true>(outputs) : kernel_for<BlockTeam, false>(outputs);
}
