#include "fused/instances/instances.cuh"

mbopt::FusedKernel mbopt::grid_kernel(const FusedPlan &plan, int outputs)
{
    return instance<GridTeam, can_spill(MBOPT_TEAM_GRID)>(plan, outputs);
}
