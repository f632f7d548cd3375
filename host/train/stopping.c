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

/* If the gap falls as a power of the step count, the drops between checks form a geometric series,
 * and the gap is the rest of that series. Noise can make one drop small by luck, so the estimate
 * is never less than either of the last two changes. */
static double gap_from_trend(const mbopt_trend *trend)
{
    const double *f = trend->latest;
    const double earlier = fabs(f[0] - f[1]), later = f[1] - f[2];
    const double gap = fmax(fabs(later), earlier);
    if (trend->count < 3)
        return INFINITY;
    if (later <= 1e-7 * f[2]) /* within float32's resolution */
        return gap;
    return later < earlier ? fmax(gap, later * later / (earlier - later)) : INFINITY;
}

/* The penalty curves the objective by at least l2 along every weight, so the gap is at most
 * |gradient|^2 / (2 l2). Only the loss curves the intercept, by what is taken to be as much, or
 * 0.001 if that is less. */
static mbopt_status gap_from_gradient(const mbopt_problem *problem, mbopt_session *session,
                                      const mbopt_options *options, const float *weights,
                                      double *gap)
{
    const int64_t width = problem->rows.features + 1;
    double *gradient = calloc(mbopt_weight_count(problem), sizeof *gradient), second_moment;
    if (!gradient)
        return mbopt_fail(MBOPT_ERR_MEMORY, "no memory for the gradient");
    const mbopt_status status =
        session->backend->gradients(session, weights, 1, gradient, &second_moment);
    *gap = 0.0;
    for (int64_t j = 0; j < mbopt_weight_count(problem); j++) {
        const bool penalised = (j + 1) % width;
        const double slope =
            penalised ? mbopt_penalised_slope(gradient[j], weights[j], options->l2, options->l1)
                      : gradient[j];
        *gap += slope * slope / (2.0 * (penalised ? options->l2 : fmin(options->l2, 1e-3)));
    }
    free(gradient);
    return status;
}

mbopt_status mbopt_check_convergence(const mbopt_problem *problem, mbopt_session *session,
                                     const mbopt_plan *plan, const mbopt_options *options,
                                     const float *weights, double objective, bool last,
                                     mbopt_trend *trend, bool *converged)
{
    double *f = trend->latest;
    f[0] = f[1];
    f[1] = f[2];
    f[2] = objective;
    trend->count++;
    const double allowed = options->tol * objective;
    const bool fits_exactly = objective <= 1e-14 * trend->start; /* no objective is negative */
    *converged = fits_exactly || (plan->trusts_trend && gap_from_trend(trend) < allowed);

    /* The gradient costs a pass, so it waits until the objective has slowed down. */
    if (*converged || options->l2 == 0.0 || !(last || fabs(f[1] - f[2]) < 10.0 * allowed))
        return MBOPT_OK;
    double gap = INFINITY;
    const mbopt_status status = gap_from_gradient(problem, session, options, weights, &gap);
    *converged = gap < allowed;
    return status;
}
