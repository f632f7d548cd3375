#include "solve/finisher.h"
#include "train/objective.h"

enum { EASING = 8 };

/* For a new objective, whose gradient `here` has. */
static mbopt_status begin_stage(mbopt_finisher *own)
{
    own->mark = own->marked_gap = INFINITY;
    own->next_check = 0;
    for (int i = 0; i < MBOPT_STEPS_TO_JUDGE; i++)
        own->earlier[i] = INFINITY;
    return mbopt_refresh(&own->refresher, &own->walk, MBOPT_REFRESH_NOW);
}

static void set_l2(mbopt_finisher *own, double l2)
{
    mbopt_probe *here = &own->walk.here;
    own->options.l2 = fmax(l2, mbopt_final_l2(own));
    here->objective = here->loss + mbopt_penalty(own->run.problem, here->weights, own->options.l2,
                                                 own->options.l1);
}

/* Under a slight penalty, the rows that hold up a margin sit within a hair of it, and steps trip
 * over them one at a time. So the penalty starts where they would be about 1% inside, and is eased.
 */
static double first_l2(const mbopt_finisher *own)
{
    const mbopt_problem *problem = own->run.problem;
    double squared_length = 0.0;
    for (int64_t j = 0; j < problem->rows.features; j++)
        squared_length += own->refresher.curvature.spreads[j];
    const bool has_margin =
        problem->loss == MBOPT_LOSS_HINGE || problem->loss == MBOPT_LOSS_SQUARED_HINGE;
    const double l2 = 0.01 * squared_length / (double)mbopt_all_rows(problem);
    return has_margin && mbopt_final_l2(own) > 0.0 && l2 > EASING * mbopt_final_l2(own) ? l2 : 0.0;
}

mbopt_status mbopt_first_stage(mbopt_finisher *own, bool rough)
{
    const mbopt_status status = begin_stage(own);
    set_l2(own, rough ? first_l2(own) : 0.0);
    return status;
}

/* Where the squared hinge separates the rows, the penalty is most of the objective. Any excess loss
 * then weighs EASING times more in the next stage, where float32 makes it harder to remove. So such
 * a stage is solved in full, if whole blocks make that cheap. */
static bool ends_stage(const mbopt_finisher *own)
{
    const mbopt_probe *here = &own->walk.here;
    if (own->walk.smoothing == 0.0f && own->refresher.curvature.factors &&
        here->loss < 0.3 * here->objective)
        return own->gap < mbopt_finish_tolerance(own) * here->objective;
    return fmin(own->gap, MBOPT_CAUTION * own->promise) < 0.03 * here->objective;
}

mbopt_status mbopt_ease_penalty(mbopt_finisher *own, bool stalled)
{
    mbopt_status status = MBOPT_OK;
    if (stalled || ends_stage(own)) {
        set_l2(own, own->options.l2 / EASING);
        own->pairs.count = 0;
        status = begin_stage(own);
        mbopt_look_around(own);
    }
    own->objective = NAN;
    own->gap = INFINITY;
    own->ends = !mbopt_walk_affords(&own->walk, 1);
    return status;
}

/* Smoothing leaves the rows that hold up the margin a little inside it. If there is little other
 * loss, stretching the weights until they are out costs far less than that does. */
static mbopt_status try_stretching(mbopt_finisher *own, double typical_slope)
{
    mbopt_walk *walk = &own->walk;
    const float stretch = (float)(1.0 + walk->smoothing * fmin(4.0 * typical_slope, 1.0) + 1e-6);
    for (int64_t i = 0; i < mbopt_weight_count(walk->run->problem); i++)
        walk->trial.weights[i] = stretch * walk->here.weights[i];
    double objective = INFINITY;
    const mbopt_status status = mbopt_run_objective(walk->run, walk->trial.weights, &objective);
    walk->passes++;
    own->is_stretched = objective < own->objective;
    own->objective = fmin(own->objective, objective);
    return status;
}

/* The smoothed loss is convex in the width, and falls with it at half the mean squared slope. The
 * hinge's dual objective is the smoothed one's, plus the width times that rate. */
static mbopt_status measure_bias(mbopt_finisher *own, double *bias)
{
    static const float WIDER = 1.0625f;
    mbopt_walk *walk = &own->walk;
    const float width = walk->smoothing;
    mbopt_probe wider = {walk->here.weights, .gradient = walk->trial.gradient};
    walk->smoothing *= WIDER;
    mbopt_status status = mbopt_walk_probe(walk, &wider);
    walk->smoothing = width;
    walk->passes++;
    if (!status)
        status = mbopt_run_objective(walk->run, walk->here.weights, &own->objective);
    const double lift = (walk->here.loss - wider.loss) / (WIDER - 1.0f);
    const double typical_slope = 2.0 * lift / (own->objective - walk->here.objective + lift);
    if (!status && walk->here.loss < 0.1 * walk->here.objective)
        status = try_stretching(own, typical_slope);
    *bias = fmax(own->objective - walk->here.objective - lift, 0.0);
    return status;
}

/* The hinge is smoothed less each time that the smoothing, and not the steps, is what is left. */
mbopt_status mbopt_judge_hinge(mbopt_finisher *own, bool stalled, bool *goes_on)
{
    static const float NARROWEST = 1e-6f;
    mbopt_walk *walk = &own->walk;
    const double smooth_gap = own->gap,
                 allowed = mbopt_finish_tolerance(own) * walk->here.objective;
    const double expected = own->bias * walk->here.objective;
    const bool ready = expected < 0.7 * allowed
                           ? smooth_gap + expected < allowed
                           : fmin(smooth_gap, MBOPT_CAUTION * own->promise) < 3.0 * expected;
    own->objective = NAN;
    own->gap = INFINITY;
    if (!(ready || stalled) || !mbopt_walk_affords(walk, 3))
        return MBOPT_OK;
    double bias;
    mbopt_status status = measure_bias(own, &bias);
    own->gap = smooth_gap + bias;
    own->bias = bias / own->objective;
    if (status || own->gap <= mbopt_finish_tolerance(own) * own->objective ||
        bias < 0.5 * allowed || walk->smoothing < NARROWEST || !mbopt_walk_affords(walk, 2))
        return status;
    *goes_on = true;
    walk->smoothing /= 2.0f;
    own->bias /= 2.5;
    status = mbopt_walk_probe(walk, &walk->here);
    if (!status)
        status = begin_stage(own);
    mbopt_look_around(own);
    own->gap = INFINITY;
    return status;
}
