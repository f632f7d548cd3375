/* One run on an open session, whichever loop takes it on. */
#pragma once

#include "train/plan.h"
#include "train/validation.h"

/* Has on_progress get the objective at step counts of its own choosing, in place of a history. */
typedef struct {
    int64_t (*next_point)(int64_t steps);
    double seconds; /* grows by what those objectives cost */
} mbopt_tracer;

typedef struct mbopt_keeper mbopt_keeper; /* see train/checkpoint.h */

typedef struct {
    const mbopt_problem *problem;
    const mbopt_plan *plan;
    const mbopt_options *options; /* as resolved by the plan */
    mbopt_session *session;       /* with the plan started as its only run */
    bool warm;                    /* it starts from the state that it is given, and not from zero */
    const mbopt_validator *validator; /* needed if the options have validation rows */
    mbopt_tracer *tracer;             /* may be NULL */
    mbopt_keeper *keeper;             /* NULL for a run that no one will resume */
} mbopt_run;

/* The back end's calls, with the same results on every rank. The passes are for one set of weights.
 */
mbopt_status mbopt_run_steps(const mbopt_run *run, mbopt_leg *leg);
mbopt_status mbopt_run_objective(const mbopt_run *run, const float *weights, double *objective);
mbopt_status mbopt_run_gradient(const mbopt_run *run, const mbopt_pass *pass);
mbopt_status mbopt_run_fetch(const mbopt_run *run, const mbopt_state *state);

/* Fails with MBOPT_ERR_DIVERGED, and a message that gives the `sign` of it and suggests a rate. */
mbopt_status mbopt_run_diverged(const mbopt_run *run, int64_t steps, const char *sign);
