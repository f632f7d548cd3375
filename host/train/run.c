#include "train/run.h"

#include <inttypes.h>

#include "core/error.h"
#include "train/objective.h"
#include "train/rate.h"

mbopt_status mbopt_run_objective(const mbopt_run *run, const float *weights, double *objective)
{
    const mbopt_status status =
        run->session->backend->mean_losses(run->session, weights, 1, objective);
    if (!status)
        *objective += mbopt_penalty(run->problem, weights, run->options->l2, run->options->l1);
    return status;
}

mbopt_status mbopt_run_diverged(const mbopt_run *run, int64_t steps, const char *sign)
{
    const double lr = run->options->lr;
    double derived;
    if (mbopt_derive_rate(run->problem, &run->plan->method, run->options, &derived))
        derived = lr;
    if (run->problem->loss == MBOPT_LOSS_LOGISTIC || run->problem->loss == MBOPT_LOSS_HINGE)
        derived = fmax(derived, lr / 100.0); /* bounded slopes can take far more than is safe */
    return mbopt_fail(MBOPT_ERR_DIVERGED,
                      "training diverged by step %" PRId64 " at a rate of %g: %s; try --lr %.2g%s",
                      steps, lr, sign, fmin(derived, lr / 10.0),
                      run->options->scale == MBOPT_SCALE_NONE ? ", or --scale range" : "");
}
