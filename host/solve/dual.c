#include "solve/dual.h"

#include <omp.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/threads.h"
#include "cpu/pool.h"
#include "solve/blocks.h"
#include "solve/machine.h"
#include "solve/refresh.h"
#include "train/devices.h"

/* With whole curvature to fall back on, it gets a short try, and only at the hinge on the CPU. */
int64_t mbopt_dual_budget(const mbopt_walk *walk)
{
    enum { SHORT_TRY = 80, LONG_TRY = 1500 };
    const mbopt_run *run = walk->run;
    const mbopt_problem *problem = run->problem;
    const bool is_hinge = problem->loss == MBOPT_LOSS_HINGE;
    if ((!is_hinge && problem->loss != MBOPT_LOSS_SQUARED_HINGE) || problem->rows.on_card ||
        run->options->l1 > 0.0 || run->options->l2 * (double)problem->rows.count < 1e-20 ||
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
    for (int k = 0; k < problem->outputs; k++) {
        mbopt_machine machine = {k, mbopt_carve(pool, count, sizeof(float)), .objective = 1.0};
        machine.sums = mbopt_carve(pool, features, sizeof(float));
        if (own->machines)
            own->machines[k] = machine;
    }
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
        status = mbopt_find_moments(curvature,
                                    (mbopt_bends){&(float){1.0f}, problem->rows.count, 0, 1, 1.0},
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
    own->walk->passes += 2;
    return MBOPT_OK;
}

/* Gives a round to each output that is not yet within its share of the tolerance. */
static mbopt_status take_round(descent *own, int64_t first_passes)
{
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
    double objective = 0.0, dual = 0.0;
    int64_t visits = 0;
    for (int k = 0; k < problem->outputs; k++) {
        objective += own->machines[k].objective;
        dual += own->machines[k].dual;
        visits += own->machines[k].visits;
    }
    const int64_t passes =
        first_passes + mbopt_ceil_div(visits, problem->outputs * problem->rows.count);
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
    return status ? status : mbopt_walk_report(walk, objective);
}

mbopt_status mbopt_dual_descend(mbopt_walk *walk, mbopt_curvature *curvature)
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
    const int64_t first_passes = walk->passes, end = first_passes + mbopt_dual_budget(walk);
    while (!status && !own.ends && walk->passes < end && mbopt_record_goes_on(walk->record))
        status = take_round(&own, first_passes);
    if (walk->record->summary->converged)
        walk->record->summary->finish = "dual-cd";
    mbopt_pool_free(&own.pool);
    return status;
}
