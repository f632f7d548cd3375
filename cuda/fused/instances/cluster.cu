#include "fused/instances/instances.cuh"

mbopt::FusedKernel mbopt::cluster_kernel(const FusedPlan &plan, int outputs)
{
    return instance<ClusterTeam, can_spill(MBOPT_TEAM_CLUSTER)>(plan, outputs);
}
