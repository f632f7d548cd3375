#include "fused/instances/instances.cuh"

mbopt::FusedKernel mbopt::block_kernel(const FusedPlan &plan, int outputs)
{
    return instance<BlockTeam, can_spill(MBOPT_TEAM_BLOCK)>(plan, outputs);
}
