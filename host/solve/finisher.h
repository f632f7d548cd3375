/* What the parts of the quasi-Newton finish share. finish.c takes the steps, verdict.c decides when
 * they are done, and stages.c leads them through easier objectives to the true one. */
#pragma once

#include "solve/pairs.h"
#include "solve/refresh.h"

/* Where the duality gap is of no use, the gap is estimated from the objective's fall over some
 * steps and from what the next one promises, each times this much or more. */
enum { MBOPT_CAUTION = 30, MBOPT_STEPS_TO_JUDGE = 3 };

typedef struct {
    mbopt_options options; /* as the walk sees them, which may be with a larger penalty */
    mbopt_run run;
    mbopt_walk walk;
    mbopt_refresher refresher;
    mbopt_pairs pairs;
    double *lengths;
    double at_zero;

    /* These start anew with each stage, when the penalty or the smoothing is eased. */
    double earlier[MBOPT_STEPS_TO_JUDGE]; /* objectives, by step number in a ring */
    double mark, marked_gap; /* the objective and the gap, when either last fell by much */
    int64_t marked_steps;
    int64_t next_check; /* the step from which whole blocks may next be made for a verdict */
    double bias;        /* what smoothing is expected to cost, over the objective */

    double promise;        /* of the next step */
    double gap, objective; /* as they are reported, for the hinge too */
    bool is_stretched;     /* those are of the walk's `trial` */
    bool ends;
} mbopt_finisher;

MBOPT_INLINE double mbopt_finish_tolerance(const mbopt_finisher *own)
{
    const mbopt_run *run = own->walk.run;
    return run->plan->stops_at_tol ? run->options->tol : MBOPT_DEFAULT_TOL;
}

MBOPT_INLINE double mbopt_final_l2(const mbopt_finisher *own)
{
    return own->walk.record->run->options->l2;
}

/* Aims the next step, and bounds the gap of the objective that the walk sees. */
void mbopt_look_around(mbopt_finisher *own);

/* Sets `gap`, `objective` and `ends` for the walk's `here`, after a search that `found` it or not.
 */
mbopt_status mbopt_judge(mbopt_finisher *own, bool found);

/* Once `here` has its gradient. The penalty is eased in only if the weights are `rough`. */
mbopt_status mbopt_first_stage(mbopt_finisher *own, bool rough);

/* Each of these ends a stage if it is time. The first is for a penalty that is not yet the final
 * one. The second turns a gap of the smoothed hinge into one of the hinge. */
mbopt_status mbopt_ease_penalty(mbopt_finisher *own, bool stalled);
mbopt_status mbopt_judge_hinge(mbopt_finisher *own, bool stalled, bool *goes_on);
