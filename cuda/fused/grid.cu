#include "fused/kernel.cuh"

const void *mbopt::grid_kernel(int outputs, bool on_chip)
{
    return on_chip ? kernel_for<GridTeam, true>(outputs) : kernel_for<GridTeam, false>(outputs);
}
