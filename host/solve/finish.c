#include "solve/finish.h"

#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "math/loss.h"
#include "solve/dual.h"
#include "solve/gap.h"
#include "solve/keep.h"
#include "solve/refresh.h"
#include "solve/search.h"
#include "train/objective.h"

/* Where the duality gap is of no use, the gap is estimated from the objective's fall over some
 * steps and from what the next one promises, each times this much. */
enum { CAUTION = 30, GREAT_CAUTION = 3000, FEWEST_STEPS_TO_JUDGE = 3 };
enum { STEPS_TO_STALL = 25, EASING = 8 };

typedef struct {
    mbopt_options options; /* as the walk sees them, which may be with a larger penalty */
    mbopt_run run;
    mbopt_walk walk;
    mbopt_refresher refresher;
    mbopt_pairs pairs;
    double *lengths;
    double at_zero;

    /* These start anew with each stage, when the penalty or the smoothing is eased. */
    double earlier[FEWEST_STEPS_TO_JUDGE]; /* objectives, by step number in a ring */
    double mark, marked_gap; /* the objective and the gap, when either last fell by much */
    int64_t marked_steps;
    int64_t next_check; /* the step from which whole blocks may next be made for a verdict */
    double bias;        /* what smoothing is expected to cost, over the objective */

    double promise;        /* of the next step */
    double gap, objective; /* as they are reported, for the hinge too */
    bool is_stretched;     /* those are of the walk's `trial` */
    bool ends;
} finisher;

static double tolerance(const finisher *own)
{
    const mbopt_run *run = own->walk.run;
    return run->plan->stops_at_tol ? run->options->tol : MBOPT_DEFAULT_TOL;
}

static bool has_penalty(const finisher *own)
{
    return own->walk.run->options->l2 > 0.0 || own->walk.run->options->l1 > 0.0;
}

/* For a new objective, whose gradient `here` has. */
static mbopt_status begin_stage(finisher *own)
{

    own->mark = own->marked_gap = INFINITY;
    own->next_check = 0;
    for (int i = 0; i < FEWEST_STEPS_TO_JUDGE; i++)
        own->earlier[i] = INFINITY;
    return mbopt_refresh(&own->refresher, &own->walk, MBOPT_REFRESH_NOW);
}

static double final_l2(const finisher *own)
{
    return own->walk.record->run->options->l2;
}

static void set_l2(finisher *own, double l2)
{
    mbopt_probe *here = &own->walk.here;
    own->options.l2 = fmax(l2, final_l2(own));
    here->objective = here->loss + mbopt_penalty(own->run.problem, here->weights, own->options.l2,
                                                 own->options.l1);
}

/* Under a slight penalty, the rows that hold up a margin sit within a hair of it, and steps trip
 * over them one at a time. So the penalty starts where they would be about 1% inside, and is eased.
 */
static double first_l2(const finisher *own)
{
    const mbopt_problem *problem = own->run.problem;
    double squared_length = 0.0;
    for (int64_t j = 0; j < problem->rows.features; j++)
        squared_length += own->refresher.curvature.spreads[j];
    const bool has_margin =
        problem->loss == MBOPT_LOSS_HINGE || problem->loss == MBOPT_LOSS_SQUARED_HINGE;
    const double l2 = 0.01 * squared_length / (double)problem->rows.count;
    return has_margin && final_l2(own) > 0.0 && l2 > EASING * final_l2(own) ? l2 : 0.0;
}

/* The penalty is eased in only if the weights are `rough`. */
static mbopt_status begin(finisher *own, bool rough)
{
    mbopt_walk *walk = &own->walk;
    const mbopt_run *run = walk->run;
    if (walk->space.coupled && run->options->l1 == 0.0)
        mbopt_space_centre(&walk->space, walk->here.weights);
    mbopt_status status = mbopt_walk_probe(walk, &walk->here);
    if (!status && !(walk->here.objective <= own->at_zero * (1.0 + 1e-6))) {
        if (walk->steps > 0)
            mbopt_remark(run->options,
                         "the steps so far did harm, so the full-batch ones start from zero");
        memset(walk->here.weights, 0, mbopt_weight_count(run->problem) * sizeof(float));
        status = mbopt_walk_probe(walk, &walk->here);
    }
    if (!status)
        status = begin_stage(own);
    set_l2(own, rough ? first_l2(own) : 0.0);
    return status;
}

static bool has_stalled(const finisher *own)
{
    return own->walk.steps - own->marked_steps >= STEPS_TO_STALL;
}

/* Aims the next step, and bounds the gap of the objective that the walk sees. */
static void look_around(finisher *own)
{
    const mbopt_walk *walk = &own->walk;
    const double objective = walk->here.objective;
    own->promise = mbopt_pairs_aim(&own->pairs, walk, &own->refresher.curvature);
    const bool may_be_near =
        own->promise < tolerance(own) * objective || !mbopt_walk_affords(walk, 1);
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
static mbopt_status estimate_gap(finisher *own, double wanted, bool stalled)
{
    mbopt_walk *walk = &own->walk;
    const mbopt_curvature *curvature = &own->refresher.curvature;
    const double fall =
        stalled ? 0.0 : own->earlier[walk->steps % FEWEST_STEPS_TO_JUDGE] - walk->here.objective;
    if (!mbopt_may_be_whole(walk)) {
        if (stalled && !has_penalty(own))
            own->gap = fmin(own->gap, GREAT_CAUTION * fabs(own->promise));
        return MBOPT_OK;
    }
    const double caution =
        !stalled && (curvature->is_weak || has_penalty(own)) ? GREAT_CAUTION : CAUTION;
    if (fmax(CAUTION * fall, caution * own->promise) >= wanted ||
        (!stalled && walk->steps < own->next_check))
        return MBOPT_OK;
    own->next_check = walk->steps + FEWEST_STEPS_TO_JUDGE + walk->steps / 8;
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

/* Smoothing leaves the rows that hold up the margin a little inside it. If there is little other
 * loss, stretching the weights until they are out costs far less than that does. */
static mbopt_status try_stretching(finisher *own, double typical_slope)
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
static mbopt_status measure_bias(finisher *own, double *bias)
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
static mbopt_status judge_hinge(finisher *own, bool stalled, bool *goes_on)
{
    static const float NARROWEST = 1e-6f;
    mbopt_walk *walk = &own->walk;
    const double smooth_gap = own->gap, allowed = tolerance(own) * walk->here.objective;
    const double expected = own->bias * walk->here.objective;
    const bool ready = expected < 0.7 * allowed
                           ? smooth_gap + expected < allowed
                           : fmin(smooth_gap, CAUTION * own->promise) < 3.0 * expected;
    own->objective = NAN;
    own->gap = INFINITY;
    if (!(ready || stalled) || !mbopt_walk_affords(walk, 3))
        return MBOPT_OK;
    double bias;
    mbopt_status status = measure_bias(own, &bias);
    own->gap = smooth_gap + bias;
    own->bias = bias / own->objective;
    if (status || own->gap <= tolerance(own) * own->objective || bias < 0.5 * allowed ||
        walk->smoothing < NARROWEST || !mbopt_walk_affords(walk, 2))
        return status;
    *goes_on = true;
    walk->smoothing /= 2.0f;
    own->bias /= 2.5;
    status = mbopt_walk_probe(walk, &walk->here);
    if (!status)
        status = begin_stage(own);
    look_around(own);
    own->gap = INFINITY;
    return status;
}

/* No objective is negative. A logistic one has no optimum once it shows every row on its right
 * side. */
static bool judge_perfect_fit(finisher *own)
{
    const mbopt_walk *walk = &own->walk;
    const mbopt_problem *problem = walk->run->problem;
    const bool classifies = mbopt_loss_classifies(problem->loss);
    const double least =
        classifies && !has_penalty(own) ? 1e-3 / (double)problem->rows.count : 1e-14;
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

static mbopt_status ease_penalty(finisher *own, bool stalled)
{
    mbopt_status status = MBOPT_OK;
    if (stalled || fmin(own->gap, CAUTION * own->promise) < 0.03 * own->walk.here.objective) {
        set_l2(own, own->options.l2 / EASING);
        own->pairs.count = 0;
        status = begin_stage(own);
        look_around(own);
    }
    own->objective = NAN;
    own->gap = INFINITY;
    own->ends = !mbopt_walk_affords(&own->walk, 1);
    return status;
}

/* Sets `gap`, `objective` and `ends` for the walk's `here`. */
static mbopt_status judge(finisher *own, bool found)
{
    mbopt_walk *walk = &own->walk;
    const bool stops_at_tol = walk->run->plan->stops_at_tol, is_hinge = walk->smoothing > 0.0f;
    look_around(own);
    const bool stalled = !found || has_stalled(own);
    if (own->options.l2 > final_l2(own))
        return ease_penalty(own, stalled);
    own->objective = is_hinge ? NAN : walk->here.objective;
    if (stops_at_tol && judge_perfect_fit(own)) {
        own->ends = true;
        return MBOPT_OK;
    }
    const double wanted = (is_hinge ? 0.3 : 1.0) * tolerance(own) * walk->here.objective;

    bool goes_on = !stalled;
    mbopt_status status = own->gap < wanted ? MBOPT_OK : estimate_gap(own, wanted, stalled);
    own->earlier[walk->steps % FEWEST_STEPS_TO_JUDGE] = walk->here.objective;
    if (!status && is_hinge)
        status = judge_hinge(own, stalled, &goes_on);
    own->ends = !mbopt_walk_affords(walk, 1) ||
                (stops_at_tol && (!goes_on || own->gap <= tolerance(own) * own->objective));
    return status;
}

/* A search that fails is tried once more, with nothing remembered. */
static mbopt_status take_step(finisher *own, bool *found)
{
    mbopt_walk *walk = &own->walk;
    *found = false;
    mbopt_status status =
        own->promise > 0.0 ? mbopt_search(walk, &own->pairs, own->lengths, found) : MBOPT_OK;
    if (!status && !*found) {
        own->pairs.count = 0;
        status = mbopt_refresh(&own->refresher, walk, MBOPT_REFRESH_NOW);
        mbopt_pairs_aim(&own->pairs, walk, &own->refresher.curvature);
        if (!status)
            status = mbopt_search(walk, &own->pairs, own->lengths, found);
    }
    if (status || !*found)
        return status;
    mbopt_pairs_add(&own->pairs, walk);
    mbopt_walk_accept(walk);
    return MBOPT_OK;
}

/* Targets far from zero were moved there, and the intercept that is saved has fewer digits. */
static mbopt_status round_intercept(finisher *own)
{
    mbopt_walk *walk = &own->walk;
    const float offset = walk->run->problem->target_offset;
    if (offset == 0.0f)
        return MBOPT_OK;
    float *intercept = walk->here.weights + walk->space.features;
    *intercept = (*intercept + offset) - offset;
    const double before = own->objective;
    const mbopt_status status = mbopt_run_objective(walk->run, walk->here.weights, &own->objective);
    own->gap += own->objective - before;
    return status;
}

static mbopt_status report(finisher *own)
{
    mbopt_summary *summary = own->walk.record->summary;
    if (own->is_stretched && own->ends)
        mbopt_walk_accept(&own->walk);
    else if (own->is_stretched)
        own->objective = NAN;
    own->is_stretched = false;
    const mbopt_status status = own->ends ? round_intercept(own) : MBOPT_OK;
    summary->gap = own->gap > 0.0 ? own->gap / own->objective : 0.0;
    summary->converged = own->ends && summary->gap <= tolerance(own);
    return status ? status : mbopt_walk_report(&own->walk, own->objective);
}

static mbopt_status take_stock(finisher *own, const mbopt_solver *solver, bool found)
{
    mbopt_status status = judge(own, found);
    if (!status)
        status = report(own);
    return status ? status : mbopt_solver_keep(solver, own->ends);
}

static mbopt_status take_steps(finisher *own)
{
    mbopt_walk *walk = &own->walk;
    const mbopt_item handed_on[] = {
        MBOPT_ITEMS("solver.lengths", own->lengths, walk->space.outputs),
        MBOPT_ITEM("solver.l2", own->options.l2),
        MBOPT_ITEMS("solver.earlier", &own->earlier[0], FEWEST_STEPS_TO_JUDGE),
        MBOPT_ITEM("solver.mark", own->mark),
        MBOPT_ITEM("solver.marked_gap", own->marked_gap),
        MBOPT_ITEM("solver.marked_steps", own->marked_steps),
        MBOPT_ITEM("solver.next_check", own->next_check),
        MBOPT_ITEM("solver.bias", own->bias),
        MBOPT_ITEM("solver.promise", own->promise),
        MBOPT_ITEM("solver.ends", own->ends),
        MBOPT_NO_MORE_ITEMS,
    };
    const mbopt_solver solver = {walk, &own->refresher, &own->pairs, handed_on};
    bool restored = false, found, is_near = walk->passes > 0;
    mbopt_status status =
        mbopt_dual_is_resumed(walk) ? MBOPT_OK : mbopt_solver_restore(&solver, &restored);
    if (!status && !restored && mbopt_dual_budget(walk) > 0) {
        status = mbopt_dual_descend(walk, &own->refresher.curvature, &is_near);
        if (!mbopt_record_goes_on(walk->record))
            return status;
        if (!is_near)
            memset(walk->here.weights, 0, mbopt_weight_count(walk->run->problem) * sizeof(float));
    }
    if (!status && !restored)
        status = begin(own, !is_near);
    if (!status && !restored)
        status = take_stock(own, &solver, true);
    while (!status && !own->ends && mbopt_record_goes_on(walk->record)) {
        status = take_step(own, &found);
        if (!status)
            status = mbopt_refresh(&own->refresher, walk, MBOPT_REFRESH_IF_DUE);
        if (!status)
            status = take_stock(own, &solver, found);
    }
    return status;
}

mbopt_status mbopt_finish(mbopt_record *record, float *weights)
{
    const mbopt_problem *problem = record->run->problem;
    finisher own = {*record->run->options, *record->run,
                    .at_zero = mbopt_objective_at_zero(problem), .bias = 0.1};
    mbopt_status status = mbopt_walk_open(record, weights, &own.walk);
    own.run.options = &own.options;
    own.walk.run = &own.run;
    if (problem->loss == MBOPT_LOSS_HINGE && own.walk.smoothing == 0.0f)
        own.walk.smoothing = 1.0f;
    if (!status)
        status = mbopt_refresher_open(&own.walk, &own.refresher);
    if (!status)
        status = mbopt_pairs_open(&own.walk, own.refresher.pass_seconds, &own.pairs);
    own.lengths = malloc(problem->outputs * sizeof *own.lengths);
    if (!status && !own.lengths)
        status = MBOPT_NO_MEMORY_TO_SOLVE;
    for (int k = 0; !status && k < problem->outputs; k++)
        own.lengths[k] = 1.0;
    if (!status)
        status = take_steps(&own);
    free(own.lengths);
    mbopt_pairs_close(&own.pairs);
    mbopt_curvature_close(&own.refresher.curvature);
    mbopt_walk_close(&own.walk, weights);
    return status;
}
