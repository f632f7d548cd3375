#include "fused/instances/instances.cuh"

mbopt::FusedKernel mbopt::warp_kernel(const FusedPlan &plan, int outputs)
{
    return instance<WarpTeam, can_spill(MBOPT_TEAM_WARP)>(plan, outputs);
}
