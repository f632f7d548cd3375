/* From options, some of them left on auto, to the exact steps of a run. */
#pragma once

#include "train/backend.h"

/* A run is checked at step counts that double this many times, as do the rounds of `restarts`. */
enum { MBOPT_DOUBLINGS = 7 };

/* Of steps, between svrg's snapshots. Fewer spend too long on passes, and more slow batch size 1.
 */
enum { MBOPT_ANCHOR_EPOCHS = 2 };
/* The fewest steps that L-BFGS remembers. */
enum { MBOPT_FEWEST_PAIRS = 4 };

#define MBOPT_DEFAULT_TOL 5e-4

/* What follows the method's steps, of which there may be none. See solve/. */
typedef enum {
    MBOPT_ENDS_IN_STEPS,
    MBOPT_ENDS_IN_QUASI_NEWTON,
    MBOPT_ENDS_IN_LINE_SEARCH
} mbopt_ending;

/* For options as the caller gave them. */
mbopt_ending mbopt_plan_ending(const mbopt_options *options);

typedef struct {
    mbopt_method method;
    mbopt_tuning tuning;
    mbopt_ending ending;
    int64_t most_passes; /* of the ending */
    bool stops_at_tol;   /* else the run takes every planned step and pass */
    bool derives_rate;
    int64_t averaged_steps; /* the last of the planned steps, whose iterates are averaged */
    double rate_seconds;    /* spent on deriving the rate */
} mbopt_plan;

MBOPT_INLINE mbopt_cohort mbopt_single_run(const mbopt_plan *plan)
{
    return (mbopt_cohort){plan->method, &plan->tuning, 1, 1};
}

/* The rule that an optimizer stands for, which is never `auto`. */
mbopt_optimizer mbopt_plan_rule(mbopt_optimizer optimizer);

/* Replaces the rule's own automatic settings in `options` by their defaults. */
mbopt_rule mbopt_plan_resolve_rule(mbopt_options *options);

/* For options whose rule, schedule and period are settled, and a run of `planned` steps. */
mbopt_timetable mbopt_plan_timetable(const mbopt_options *options, int64_t planned);

/* Replaces each automatic choice of method in `options` by the value that will be used. A `warm`
 * run does not start from zero. */
mbopt_status mbopt_plan_make(const mbopt_problem *problem, mbopt_options *options, bool warm,
                             mbopt_plan *plan);

/* The penalty that the options stand for, however they give it. */
double mbopt_plan_l2(const mbopt_options *options, const mbopt_problem *problem);

/* The batches that the options stand for. A batch size on auto is that of a named optimizer. */
mbopt_sampler mbopt_plan_sampler(const mbopt_options *options, int64_t rows);

/* Refuses so many steps, or so large a batch, that positions in the sampler could overflow. */
mbopt_status mbopt_plan_check_length(const mbopt_sampler *sampler, double steps);

/* The row accesses in the first `steps` steps and their anchoring passes, over the number of rows.
 */
double mbopt_epochs_after(const mbopt_method *method, int64_t steps);

/* The first step count past `steps` at which an epoch ends. */
int64_t mbopt_next_epoch_end(const mbopt_sampler *sampler, int64_t steps);
