#pragma once

#include "fused/registers/kernel.cuh"
#include "fused/tiled/kernel.cuh"

namespace mbopt {

/* The kernel that a plan needs. Asking for it here is what makes the compiler build it. */
template <typename Team, bool CAN_SPILL>
FusedKernel instance(const FusedPlan &plan, int outputs)
{
    if (plan.registers.rows_each)
        return registers::kernel_for<Team>(plan.registers.rows_each);
    return plan.spill_bytes ? tiled::kernel_for<Team, !CAN_SPILL>(outputs)
                            : tiled::kernel_for<Team, true>(outputs);
}

} // namespace mbopt
