#include "train/stopping.h"

#include <stdlib.h>

#include "core/error.h"
#include "train/objective.h"

int64_t mbopt_next_check(int64_t steps, int64_t planned)
{
    int halvings = MBOPT_DOUBLINGS;
    while (halvings > 0 && planned >> halvings <= steps)
        halvings--;
    return planned >> halvings;
}

/* The penalty curves the objective by at least l2 along every weight, so the gap is at most
 * |gradient|^2 / (2 l2). Only the loss curves the intercept, by what is taken to be as much, or
 * 0.001 if that is less. */
double mbopt_gap_from_gradient(const mbopt_problem *problem, const mbopt_options *options,
                               const float *weights, const double *gradient)
{
    const int64_t features = problem->rows.features;
    double squares = 0.0, intercepts = 0.0;
    for (int k = 0; k < problem->outputs; k++, weights += features + 1, gradient += features + 1) {
        for (int64_t j = 0; j < features; j++) {
            const double slope =
                mbopt_penalised_slope(gradient[j], weights[j], options->l2, options->l1);
            squares += slope * slope;
        }
        intercepts += gradient[features] * gradient[features];
    }
    return options->l2 > 0.0 ? 0.5 * (squares / options->l2 + intercepts / fmin(options->l2, 1e-3))
                             : INFINITY;
}

mbopt_status mbopt_check_convergence(const mbopt_run *run, const float *weights, double objective,
                                     double before, bool *converged)
{
    const double allowed = run->options->tol * objective;
    *converged = objective <= 1e-14 * mbopt_objective_at_zero(run->problem); /* none is negative */

    /* The gradient costs a pass, so it waits until the objective has slowed down. */
    if (*converged || run->options->l2 == 0.0 || fabs(before - objective) >= 10.0 * allowed)
        return MBOPT_OK;
    double *gradient = calloc(mbopt_weight_count(run->problem), sizeof *gradient), loss;
    if (!gradient)
        return mbopt_fail(MBOPT_ERR_MEMORY, "no memory for the gradient");
    const mbopt_status status =
        mbopt_run_gradient(run, &(mbopt_pass){weights, 1, 0.0f, &loss, gradient, NULL});
    *converged = mbopt_gap_from_gradient(run->problem, run->options, weights, gradient) < allowed;
    free(gradient);
    return status;
}
