#include "solve/keep.h"

#include <stdlib.h>

#include "core/error.h"
#include "solve/blocks.h"
#include "train/checkpoint.h"

static int64_t factor_count(const mbopt_space *space)
{
    return space->outputs * mbopt_triangle_size(space->features + 1);
}

static mbopt_status move_state(mbopt_stash_move *move, mbopt_stash *stash,
                               const mbopt_solver *solver)
{
    mbopt_walk *walk = solver->walk;
    mbopt_refresher *refresher = solver->refresher;
    mbopt_curvature *curvature = &refresher->curvature;
    mbopt_pairs *pairs = solver->pairs;
    const mbopt_space *space = &walk->space;
    const int64_t size = mbopt_weight_count(walk->run->problem), room = pairs->room;
    const mbopt_item items[] = {
        MBOPT_ITEMS("solver.gradient", walk->here.gradient, size),
        MBOPT_ITEM("solver.loss", walk->here.loss),
        MBOPT_ITEM("solver.objective", walk->here.objective),
        MBOPT_ITEM("solver.growth", refresher->growth),
        MBOPT_ITEM("solver.refresh_due", refresher->due),
        MBOPT_ITEM("solver.refresh_steps", refresher->steps),
        MBOPT_ITEM("solver.refresh_loss", refresher->loss),
        MBOPT_ITEM("solver.even_spread", curvature->even_spread),
        MBOPT_ITEMS("solver.levels", curvature->levels, space->outputs),
        MBOPT_ITEMS("solver.centres", curvature->centres, space->features),
        MBOPT_ITEMS("solver.spreads", curvature->spreads, space->features),
        MBOPT_ITEMS("solver.factors", curvature->factors,
                    curvature->factors ? factor_count(space) : 0),
        MBOPT_ITEM("solver.is_weak", curvature->is_weak),
        MBOPT_ITEM("solver.pair_count", pairs->count),
        MBOPT_ITEM("solver.next_pair", pairs->next),
        MBOPT_ITEMS("solver.steps", pairs->steps, room * size),
        MBOPT_ITEMS("solver.changes", pairs->changes, room * size),
        MBOPT_ITEMS("solver.inverses", pairs->inverses, room * space->outputs),
        MBOPT_ITEMS("solver.slope", pairs->slope, size),
        MBOPT_ITEMS("solver.direction", pairs->direction, size),
        MBOPT_NO_MORE_ITEMS,
    };
    const mbopt_status status = move(stash, items);
    return status ? status : move(stash, solver->rest);
}

/* The estimated time of a pass tells the device and the storage apart, and sizes the memory. */
static mbopt_status move_form(mbopt_stash_move *move, mbopt_stash *stash, double *pass_seconds)
{
    return move(stash, (mbopt_item[]){MBOPT_ITEMS("solver.pass_seconds", pass_seconds, 1), {0}});
}

mbopt_status mbopt_solver_keep(const mbopt_solver *solver, bool is_last)
{
    mbopt_record *record = solver->walk->record;
    const mbopt_keeper *keeper = record->run->keeper;
    const bool due = !is_last && mbopt_checkpoint_is_due(record);
    if (!keeper || !(due || record->summary->stopped))
        return MBOPT_OK;
    mbopt_stash *stash = &keeper->model->stash;
    mbopt_status status = move_form(mbopt_stash_put, stash, &solver->refresher->pass_seconds);
    if (!status)
        status = move_state(mbopt_stash_put, stash, solver);
    return status || !due ? status : mbopt_checkpoint_take(record, solver->walk->here.weights);
}

mbopt_status mbopt_solver_restore(const mbopt_solver *solver, bool *restored)
{
    const mbopt_walk *walk = solver->walk;
    const mbopt_keeper *keeper = walk->run->keeper;
    *restored = false;
    if (!keeper || !keeper->resumed || walk->passes == 0)
        return MBOPT_OK;
    double pass_seconds;
    if (keeper->has_new_length || move_form(mbopt_stash_get, keeper->resumed, &pass_seconds) ||
        pass_seconds != solver->refresher->pass_seconds) {
        mbopt_remark(walk->run->options,
                     "L-BFGS goes on from the saved weights with an empty memory, so it will reach "
                     "the optimum by other steps than an unbroken run");
        return MBOPT_OK;
    }
    mbopt_curvature *curvature = &solver->refresher->curvature;
    if (mbopt_stash_has(keeper->resumed, "solver.factors")) {
        if (!mbopt_may_be_whole(walk))
            return mbopt_stash_refuse("solver.factors");
        curvature->factors = malloc(factor_count(&walk->space) * sizeof(double));
        if (!curvature->factors)
            return MBOPT_NO_MEMORY_TO_SOLVE;
    }
    const mbopt_status status = move_state(mbopt_stash_get, keeper->resumed, solver);
    const mbopt_pairs *pairs = solver->pairs;
    if (!status && (pairs->count < 0 || pairs->count > pairs->room || pairs->next < 0 ||
                    pairs->next >= pairs->room))
        return mbopt_stash_refuse("solver.pair_count");
    if (!status && !(solver->refresher->growth >= 1.0 && solver->refresher->growth < 1e6))
        return mbopt_stash_refuse("solver.growth");
    *restored = !status;
    return status;
}
