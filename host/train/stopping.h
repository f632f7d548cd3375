/* Decides whether a named rule has reached --tol, at step counts that double. */
#pragma once

#include "train/run.h"

/* The first step count past `steps` at which to look: planned / 128, then / 64, and so on. */
int64_t mbopt_next_check(int64_t steps, int64_t planned);

/* Nearly an upper bound on the gap to the optimum, given the mean loss's gradient. Infinite without
 * l2. */
double mbopt_gap_from_gradient(const mbopt_problem *problem, const mbopt_options *options,
                               const float *weights, const double *gradient);

/* Takes the weights and the objective at a check. `before` is the objective at the check before, or
 * at the last check this one's own. */
mbopt_status mbopt_check_convergence(const mbopt_run *run, const float *weights, double objective,
                                     double before, bool *converged);
