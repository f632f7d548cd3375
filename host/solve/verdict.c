#include "core/error.h"
#include "math/loss.h"
#include "solve/finisher.h"
#include "solve/gap.h"

enum { GREAT_CAUTION = 3000, STEPS_TO_STALL = 25 };

static bool has_penalty(const mbopt_finisher *own)
{
    return own->walk.run->options->l2 > 0.0 || own->walk.run->options->l1 > 0.0;
}

static bool has_stalled(const mbopt_finisher *own)
{
    return own->walk.steps - own->marked_steps >= STEPS_TO_STALL;
}

void mbopt_look_around(mbopt_finisher *own)
{
    const mbopt_walk *walk = &own->walk;
    const double objective = walk->here.objective;
    own->promise = mbopt_pairs_aim(&own->pairs, walk, &own->refresher.curvature);
    const bool may_be_near =
        own->promise < mbopt_finish_tolerance(own) * objective || !mbopt_walk_affords(walk, 1);
    own->gap = may_be_near ? fmin(objective,
                                  mbopt_duality_gap(walk, &own->refresher) + mbopt_gap_noise(walk))
                           : objective;
    if (objective < own->mark * (1.0 - 1e-6) || own->gap < 0.7 * own->marked_gap) {
        own->mark = objective;
        own->marked_gap = own->gap;
        own->marked_steps = walk->steps;
    }
}

/* Newton's decrement is as good as a bound only if the curvature is whole, and of this very point.
 * Without that it counts only if there is nothing else to go by, and the steps have run out. */
static mbopt_status estimate_gap(mbopt_finisher *own, double wanted, bool stalled)
{
    mbopt_walk *walk = &own->walk;
    const mbopt_curvature *curvature = &own->refresher.curvature;
    const double fall =
        stalled ? 0.0 : own->earlier[walk->steps % MBOPT_STEPS_TO_JUDGE] - walk->here.objective;
    if (!mbopt_may_be_whole(walk)) {
        if (stalled && !has_penalty(own))
            own->gap = fmin(own->gap, GREAT_CAUTION * fabs(own->promise));
        return MBOPT_OK;
    }
    const double caution =
        !stalled && (curvature->is_weak || has_penalty(own)) ? GREAT_CAUTION : MBOPT_CAUTION;
    if (fmax(MBOPT_CAUTION * fall, caution * own->promise) >= wanted ||
        (!stalled && walk->steps < own->next_check))
        return MBOPT_OK;
    own->next_check = walk->steps + MBOPT_STEPS_TO_JUDGE + walk->steps / 8;
    const mbopt_status status = mbopt_refresh(&own->refresher, walk, MBOPT_REFRESH_WHOLE);
    if (status || !curvature->factors || own->refresher.steps != walk->steps)
        return status;
    mbopt_pairs none = own->pairs;
    none.count = 0;
    const double decrement = mbopt_pairs_aim(&none, walk, curvature);
    own->promise = mbopt_pairs_aim(&own->pairs, walk, curvature);
    own->gap =
        fmin(own->gap, caution * fmax(fabs(decrement), fabs(own->promise)) + mbopt_gap_noise(walk));
    return MBOPT_OK;
}

/* No objective is negative. A logistic one has no optimum once it shows every row on its right
 * side. */
static bool judge_perfect_fit(mbopt_finisher *own)
{
    const mbopt_walk *walk = &own->walk;
    const mbopt_problem *problem = walk->run->problem;
    const bool classifies = mbopt_loss_classifies(problem->loss);
    const double least =
        classifies && !has_penalty(own) ? 1e-3 / (double)mbopt_all_rows(problem) : 1e-14;
    if (walk->here.objective >
        (classifies && problem->loss != MBOPT_LOSS_LOGISTIC ? least * least : least) * own->at_zero)
        return false;
    own->gap = classifies && problem->loss == MBOPT_LOSS_LOGISTIC ? INFINITY : 0.0;
    if (classifies && !has_penalty(own))
        mbopt_remark(
            walk->run->options,
            "the classes are separable, so without a penalty there is no "
            "one best model; this one gets every training row right, and --l2 would pick one");
    return true;
}

mbopt_status mbopt_judge(mbopt_finisher *own, bool found)
{
    mbopt_walk *walk = &own->walk;
    const bool stops_at_tol = walk->run->plan->stops_at_tol, is_hinge = walk->smoothing > 0.0f;
    mbopt_look_around(own);
    const bool stalled = !found || has_stalled(own);
    if (own->options.l2 > mbopt_final_l2(own))
        return mbopt_ease_penalty(own, stalled);
    own->objective = is_hinge ? NAN : walk->here.objective;
    if (stops_at_tol && judge_perfect_fit(own)) {
        own->ends = true;
        return MBOPT_OK;
    }
    const double wanted =
        (is_hinge ? 0.3 : 1.0) * mbopt_finish_tolerance(own) * walk->here.objective;
    bool goes_on = !stalled;
    mbopt_status status = own->gap < wanted ? MBOPT_OK : estimate_gap(own, wanted, stalled);
    own->earlier[walk->steps % MBOPT_STEPS_TO_JUDGE] = walk->here.objective;
    if (!status && is_hinge)
        status = mbopt_judge_hinge(own, stalled, &goes_on);
    own->ends =
        !mbopt_walk_affords(walk, 1) ||
        (stops_at_tol && (!goes_on || own->gap <= mbopt_finish_tolerance(own) * own->objective));
    return status;
}
