#include "train/run.h"

#include <inttypes.h>

#include "core/error.h"
#include "train/objective.h"
#include "train/rate.h"

mbopt_status mbopt_run_steps(const mbopt_run *run, mbopt_leg *leg)
{
    mbopt_ranks *ranks = run->problem->ranks;
    mbopt_status status = run->session->backend->run(run->session, leg, 1);
    if (status && ranks)
        ranks->is_stranded = true;
    bool overflowed = !leg->finite;
    if (!status)
        status = mbopt_ranks_any(ranks, &overflowed);
    leg->finite = !overflowed;
    return status;
}

mbopt_status mbopt_run_objective(const mbopt_run *run, const float *weights, double *objective)
{
    mbopt_status status = run->session->backend->mean_losses(run->session, weights, 1, objective);
    if (!status)
        status = mbopt_mean_of_ranks(run->problem, objective, 1);
    if (!status)
        *objective += mbopt_penalty(run->problem, weights, run->options->l2, run->options->l1);
    return status;
}

mbopt_status mbopt_run_gradient(const mbopt_run *run, const mbopt_pass *pass)
{
    const mbopt_problem *problem = run->problem;
    mbopt_status status = run->session->backend->gradients(run->session, pass);
    if (!status)
        status = mbopt_mean_of_ranks(problem, pass->losses, 1);
    return status ? status
                  : mbopt_mean_of_ranks(problem, pass->gradients, mbopt_weight_count(problem));
}

mbopt_status mbopt_run_fetch(const mbopt_run *run, const mbopt_state *state)
{
    const mbopt_status status = run->session->backend->fetch(run->session, state);
    /* Cards of different kinds may round their copies apart. */
    return status ? status
                  : mbopt_ranks_follow_first(run->problem->ranks, state->weights,
                                             mbopt_weight_count(run->problem));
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
