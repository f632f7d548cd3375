/* The parts of the objective that need no pass over the rows, and what counts as divergence. */
#pragma once

#include "train/backend.h"

double mbopt_objective_at_zero(const mbopt_problem *problem);
double mbopt_mean_squared_target(const mbopt_problem *problem);

double mbopt_penalty(const mbopt_problem *problem, const float *weights, double l2, double l1);

/* The objective's slope along a penalised weight, given the mean loss's. At the kink that l1 makes,
 * it is the one nearest 0, so it vanishes just at the optimum. */
MBOPT_INLINE double mbopt_penalised_slope(double loss_slope, double weight, double l2, double l1)
{
    if (weight == 0.0)
        return copysign(fmax(fabs(loss_slope) - l1, 0.0), loss_slope);
    return loss_slope + l2 * weight + copysign(l1, weight);
}

/* Whether a run that ends at `objective` has diverged. */
MBOPT_INLINE bool mbopt_ends_diverged(double objective, double at_zero)
{
    return !(objective <= 10.0 * at_zero);
}
