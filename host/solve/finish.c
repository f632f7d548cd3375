#include "solve/finish.h"

#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "solve/dual.h"
#include "solve/finisher.h"
#include "solve/keep.h"
#include "solve/search.h"
#include "train/objective.h"

static mbopt_status begin(mbopt_finisher *own, bool rough)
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
    return status ? status : mbopt_first_stage(own, rough);
}

/* A search that fails is tried once more, with nothing remembered. */
static mbopt_status take_step(mbopt_finisher *own, bool *found)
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
static mbopt_status round_intercept(mbopt_finisher *own)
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

static mbopt_status report(mbopt_finisher *own)
{
    mbopt_summary *summary = own->walk.record->summary;
    if (own->is_stretched && own->ends)
        mbopt_walk_accept(&own->walk);
    else if (own->is_stretched)
        own->objective = NAN;
    own->is_stretched = false;
    const mbopt_status status = own->ends ? round_intercept(own) : MBOPT_OK;
    summary->gap = own->gap <= 0.0 ? 0.0 : own->gap / own->objective;
    summary->converged = own->ends && summary->gap <= mbopt_finish_tolerance(own);
    return status ? status : mbopt_walk_report(&own->walk, own->objective);
}

static mbopt_status take_stock(mbopt_finisher *own, const mbopt_solver *solver, bool found)
{
    mbopt_status status = mbopt_judge(own, found);
    if (!status)
        status = report(own);
    return status ? status : mbopt_solver_keep(solver, own->ends);
}

static mbopt_status take_steps(mbopt_finisher *own)
{
    mbopt_walk *walk = &own->walk;
    const mbopt_item handed_on[] = {
        MBOPT_ITEMS("solver.lengths", own->lengths, walk->space.outputs),
        MBOPT_ITEM("solver.l2", own->options.l2),
        MBOPT_ITEMS("solver.earlier", &own->earlier[0], MBOPT_STEPS_TO_JUDGE),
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
    mbopt_finisher own = {*record->run->options, *record->run,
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
