#include "solve/dual.h"

#include <omp.h>
#include <string.h>

#include "core/error.h"
#include "core/threads.h"
#include "cpu/pool.h"
#include "solve/blocks.h"
#include "solve/machine.h"
#include "solve/refresh.h"
#include "train/checkpoint.h"
#include "train/devices.h"

/* With whole curvature to fall back on, it gets a short try, and only at the hinge on the CPU. */
int64_t mbopt_dual_budget(const mbopt_walk *walk)
{
    enum { SHORT_TRY = 80, LONG_TRY = 1500 };
    const mbopt_run *run = walk->run;
    const mbopt_problem *problem = run->problem;
    const bool is_hinge = problem->loss == MBOPT_LOSS_HINGE;
    if ((!is_hinge && problem->loss != MBOPT_LOSS_SQUARED_HINGE) || problem->rows.on_card ||
        problem->ranks || run->options->l1 > 0.0 ||
        run->options->l2 * (double)problem->rows.count < 1e-20 ||
        run->options->epochs != MBOPT_AUTO)
        return 0;
    const bool is_wide = 2 * problem->rows.features > problem->rows.count;
    if (!mbopt_may_be_whole(walk))
        return is_hinge || is_wide ? LONG_TRY : 0;
    if (run->session->backend != mbopt_cpu_backend_for(problem))
        return 0;
    return is_wide ? LONG_TRY : is_hinge ? SHORT_TRY : 0;
}

typedef struct {
    mbopt_walk *walk;
    mbopt_machine_rows rows;
    mbopt_machine *machines;
    int threads;
    mbopt_machine_scratch *scratch;
    float *lengths, *overlaps, *sparse_centres;
    float *multipliers, *sums; /* this line and the next: of every machine, for checkpoints */
    double *figures;
    int64_t first_passes;
    mbopt_pool pool;
    bool ends;
} descent;

static void lay_out(descent *own)
{
    const mbopt_problem *problem = own->rows.problem;
    const int64_t count = problem->rows.count, features = problem->rows.features;
    mbopt_pool *pool = &own->pool;
    own->machines = mbopt_carve(pool, problem->outputs, sizeof *own->machines);
    own->scratch = mbopt_carve(pool, own->threads, sizeof *own->scratch);
    own->lengths = mbopt_carve(pool, count, sizeof(float));
    own->overlaps = mbopt_carve(pool, count, sizeof(float));
    own->sparse_centres = problem->rows.starts ? mbopt_carve(pool, features, sizeof(float)) : NULL;
    own->multipliers = mbopt_carve(pool, problem->outputs * count, sizeof(float));
    own->sums = mbopt_carve(pool, problem->outputs * features, sizeof(float));
    own->figures = mbopt_carve(pool, problem->outputs, sizeof own->machines->figures);
    for (int k = 0; own->machines && k < problem->outputs; k++)
        own->machines[k] = (mbopt_machine){k, own->multipliers + k * count,
                                           own->sums + k * features, .objective = 1.0};
    for (int thread = 0; thread < own->threads; thread++) {
        mbopt_machine_scratch scratch = {
            .row = mbopt_carve(pool, problem->rows.starts ? 0 : features, sizeof(float))};
        scratch.active = mbopt_carve(pool, count, sizeof(mbopt_row_id));
        if (own->scratch)
            own->scratch[thread] = scratch;
    }
}

static mbopt_status start(descent *own, mbopt_curvature *curvature)
{
    enum { ROWS_FOR_A_MEAN = 1024 };
    const mbopt_problem *problem = own->rows.problem;
    lay_out(own);
    mbopt_status status = mbopt_pool_allocate(&own->pool, problem);
    if (!status)
        status = mbopt_find_moments(
            curvature, (mbopt_bends){&(float){1.0f}, 0, mbopt_rows_by_step(problem, 1), 1.0},
            ROWS_FOR_A_MEAN);
    if (status)
        return status;
    lay_out(own);
    for (int64_t j = 0; own->sparse_centres && j < problem->rows.features; j++)
        own->sparse_centres[j] =
            curvature->centres[j] + (problem->offsets ? problem->offsets[j] : 0.0f);
    own->rows.centres = curvature->centres;
    own->rows.sparse_centres = own->sparse_centres;
    mbopt_machine_rows_measure(&own->rows, own->lengths, own->overlaps, own->scratch->row);
    return MBOPT_OK;
}

static mbopt_status move_state(mbopt_stash_move *move, mbopt_stash *stash, descent *own)
{
    const mbopt_problem *problem = own->rows.problem;
    const int64_t outputs = problem->outputs;
    const size_t bytes = sizeof own->machines->figures;
    for (int64_t k = 0; k < outputs; k++)
        memcpy(own->figures + k * MBOPT_MACHINE_FIGURES, own->machines[k].figures, bytes);
    const mbopt_item items[] = {
        MBOPT_ITEMS("dual.multipliers", own->multipliers, outputs * problem->rows.count),
        MBOPT_ITEMS("dual.sums", own->sums, outputs * problem->rows.features),
        MBOPT_ITEMS("dual.figures", own->figures, outputs * MBOPT_MACHINE_FIGURES),
        MBOPT_ITEM("dual.first_passes", own->first_passes),
        MBOPT_ITEM("dual.ends", own->ends),
        MBOPT_NO_MORE_ITEMS,
    };
    const mbopt_status status = move(stash, items);
    bool valid = own->first_passes >= 0 && own->first_passes <= own->walk->passes;
    for (int64_t k = 0; k < outputs; k++) {
        mbopt_machine *machine = &own->machines[k];
        memcpy(machine->figures, own->figures + k * MBOPT_MACHINE_FIGURES, bytes);
        valid &= machine->sweeps >= 0.0 && machine->visits >= 0.0 &&
                 machine->sweeps + machine->visits < 1e15;
    }
    return status || valid ? status : mbopt_stash_refuse("dual.figures");
}

static mbopt_status keep(descent *own)
{
    mbopt_record *record = own->walk->record;
    const bool due = !record->summary->converged && mbopt_checkpoint_is_due(record);
    if (!record->run->keeper || !(due || record->summary->stopped))
        return MBOPT_OK;
    const mbopt_status status =
        move_state(mbopt_stash_put, &record->run->keeper->model->stash, own);
    return status || !due ? status : mbopt_checkpoint_take(record, own->walk->here.weights);
}

bool mbopt_dual_is_resumed(const mbopt_walk *walk)
{
    const mbopt_keeper *keeper = walk->run->keeper;
    return keeper && keeper->resumed && mbopt_stash_has(keeper->resumed, "dual.figures") &&
           mbopt_dual_budget(walk) > 0;
}

/* Gives a round to each output that is not yet within its share of the tolerance. */
static mbopt_status take_round(descent *own)
{
    enum { PASSES_TO_SHOW_PROGRESS = 100 };
    mbopt_walk *walk = own->walk;
    const mbopt_problem *problem = own->rows.problem;
    const double tol = walk->run->options->tol;
#pragma omp parallel for schedule(dynamic) num_threads(own->threads)
    for (int k = 0; k < problem->outputs; k++) {
        mbopt_machine machine = own->machines[k]; /* neighbours would share a cache line */
        if (machine.objective - machine.dual <= 0.9 * tol * machine.objective)
            continue;
        mbopt_machine_round(&own->rows, &own->scratch[omp_get_thread_num()], &machine);
        mbopt_machine_weights(&own->rows, &machine,
                              walk->here.weights + k * (problem->rows.features + 1));
        own->machines[k] = machine;
    }
    double objective = 0.0, dual = 0.0, visits = 0.0;
    for (int k = 0; k < problem->outputs; k++) {
        objective += own->machines[k].objective;
        dual += own->machines[k].dual;
        visits += own->machines[k].visits;
    }
    const int64_t passes = own->first_passes +
                           (int64_t)ceil(visits / (double)(problem->outputs * problem->rows.count));
    walk->passes = mbopt_max(passes, walk->passes + 1);
    mbopt_status status = MBOPT_OK;
    own->ends = objective - dual <= 0.9 * tol * objective;
    if (own->ends) { /* the verdict is on the weights as they are saved */
        status = mbopt_run_objective(walk->run, walk->here.weights, &objective);
        walk->passes++;
    }
    mbopt_summary *summary = walk->record->summary;
    summary->gap = fmin(fmax(1.0 - dual / objective, 0.0), 1.0);
    summary->converged = own->ends && summary->gap <= tol;
    const int64_t spent = walk->passes - own->first_passes;
    own->ends |= spent >= mbopt_dual_budget(walk) ||
                 (spent >= PASSES_TO_SHOW_PROGRESS && summary->gap > 0.9);
    if (!status)
        status = mbopt_walk_report(walk, objective);
    return status ? status : keep(own);
}

mbopt_status mbopt_dual_descend(mbopt_walk *walk, mbopt_curvature *curvature, bool *came_near)
{
    const mbopt_problem *problem = walk->run->problem;
    const mbopt_options *options = walk->run->options;
    descent own = {
        walk,
        {problem, .l2 = options->l2,
         .cost = (float)(1.0 / (options->l2 * (double)problem->rows.count)), .seed = options->seed},
        .threads = (int)mbopt_min(mbopt_thread_limit(options->threads), problem->outputs),
    };
    mbopt_remark(options, "chose dual coordinate descent on the CPU to go before L-BFGS");
    mbopt_status status = start(&own, curvature);
    if (!mbopt_dual_is_resumed(walk))
        own.first_passes = walk->passes += 2; /* for the rows' centre and lengths */
    else if (!status)
        status = move_state(mbopt_stash_get, walk->run->keeper->resumed, &own);
    while (!status && !own.ends && mbopt_record_goes_on(walk->record))
        status = take_round(&own);
    double objective = 0.0, dual = 0.0;
    for (int k = 0; !status && k < problem->outputs; k++) {
        objective += own.machines[k].objective;
        dual += own.machines[k].dual;
    }
    *came_near = dual > 0.5 * objective;
    if (walk->record->summary->converged)
        walk->record->summary->finish = "dual-cd";
    mbopt_pool_free(&own.pool);
    return status;
}
