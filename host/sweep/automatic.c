#include "sweep/automatic.h"

#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/options.h"
#include "sweep/goals.h"
#include "sweep/summary.h"
#include "sweep/validation.h"
#include "train/loop.h"

bool mbopt_auto_is_listed(const mbopt_grid *grid)
{
    for (int i = 0; i < grid->optimizer_count; i++)
        if (grid->optimizers[i] == MBOPT_OPTIMIZER_AUTO)
            return true;
    return false;
}

bool mbopt_auto_is_all(const mbopt_grid *grid)
{
    return grid->optimizer_count == 1 && mbopt_auto_is_listed(grid) && grid->rates[0] == MBOPT_AUTO;
}

bool mbopt_auto_is_implied(const mbopt_options *options, const mbopt_grid *grid)
{
    return grid->penalty_count > 1 && grid->sampling_count <= 1 && grid->optimizer_count == 0 &&
           grid->batch_size_count == 0 && grid->rate_count == 0 &&
           options->batch_size == MBOPT_AUTO && mbopt_auto_is_asked(options);
}

bool mbopt_auto_is_asked(const mbopt_options *options)
{
    return options->optimizer == MBOPT_OPTIMIZER_AUTO && options->lr == MBOPT_AUTO;
}

typedef struct {
    int64_t steps;
    double epochs, objective;
    double seconds; /* that it took to get here, leaving out the objectives of earlier points */
} point;

/* A run while it is under way. */
typedef struct {
    mbopt_study *study;
    mbopt_tracer *tracer; /* NULL if it needs no curve */
    point *points;
    int count, room;
    double traced_seconds;
    bool lacks_memory;
} trail;

static bool add_point(trail *own, const mbopt_progress *progress)
{
    if (own->count == own->room) {
        point *points = reallocarray(own->points, 2 * own->room + 1, sizeof *points);
        if (!points)
            return false;
        own->points = points;
        own->room = 2 * own->room + 1;
    }
    own->points[own->count++] = (point){progress->steps, progress->epochs, progress->objective,
                                        progress->seconds - own->traced_seconds};
    own->traced_seconds = own->tracer->seconds;
    return true;
}

static bool on_progress(const mbopt_progress *progress, void *context)
{
    trail *own = context;
    if (own->tracer && !isnan(progress->objective))
        own->lacks_memory = !add_point(own, progress);
    return !own->lacks_memory && mbopt_study_goes_on(own->study);
}

static mbopt_status train(trail *own, const mbopt_problem *problem, mbopt_session *session,
                          mbopt_options options, float *weights, mbopt_summary *summary)
{
    mbopt_options_detach(&options);
    options.history = false;
    options.on_progress = on_progress;
    options.context = own;
    *summary = (mbopt_summary){0};
    memset(weights, 0, mbopt_weight_count(problem) * sizeof *weights);
    mbopt_plan plan;
    mbopt_status status = mbopt_plan_make(problem, &options, false, &plan);
    if (status)
        return status;
    const mbopt_cohort alone = mbopt_single_run(&plan);
    const mbopt_run run = {problem, &plan, &options, session, .tracer = own->tracer};
    status = session->backend->start(session, &alone, 1);
    if (!status)
        status = mbopt_run_to_end(&run, &(mbopt_state){.weights = weights}, summary);
    return own->lacks_memory ? MBOPT_NO_MEMORY : status;
}

mbopt_status mbopt_auto_reference(mbopt_study *study, const mbopt_problem *problem,
                                  mbopt_session *session, double l2, float *weights,
                                  mbopt_summary *summary)
{
    mbopt_options options = MBOPT_OPTIONS_INIT;
    options.scale = study->options.scale;
    options.simd = study->options.simd;
    options.threads = study->options.threads;
    options.l2 = l2;
    options.l1 = study->options.l1;
    const mbopt_status status =
        train(&(trail){.study = study}, problem, session, options, weights, summary);
    if (status == MBOPT_ERR_DIVERGED || !(summary->objective < study->start)) {
        memset(weights, 0, mbopt_weight_count(problem) * sizeof *weights);
        summary->objective = study->start;
    }
    return status == MBOPT_ERR_DIVERGED ? MBOPT_OK : status;
}

typedef struct {
    mbopt_curve shown;
    double *seconds;
} timed_curve;

static const mbopt_curve *keep_curve(mbopt_arena *arena, const trail *own)
{
    timed_curve *curve;
    int64_t *steps;
    double *epochs, *objectives;
    bool *exact;
    if (!MBOPT_NEW(arena, curve, 1) || !MBOPT_NEW(arena, curve->seconds, own->count) ||
        !MBOPT_NEW(arena, steps, own->count) || !MBOPT_NEW(arena, epochs, own->count) ||
        !MBOPT_NEW(arena, objectives, own->count) || !MBOPT_NEW(arena, exact, own->count))
        return NULL;
    for (int i = 0; i < own->count; i++) {
        steps[i] = own->points[i].steps;
        epochs[i] = own->points[i].epochs;
        objectives[i] = own->points[i].objective;
        curve->seconds[i] = own->points[i].seconds;
        exact[i] = true;
    }
    curve->shown = (mbopt_curve){own->count, steps, epochs, objectives, exact};
    return &curve->shown;
}

/* A run that goes on until it has converged is as good a guide to the optimum as a reference. */
static void tell_goal(const mbopt_study *study, const mbopt_cell *cell, const float *weights,
                      const mbopt_summary *summary)
{
    const mbopt_options *asked = &cell->asked;
    mbopt_goal *goal = cell->goal;
    mbopt_goal_note(study, goal, weights, summary->objective);
    if (asked->epochs != MBOPT_AUTO || asked->steps != MBOPT_AUTO || asked->tol != MBOPT_AUTO)
        return;
    if (!goal->searched && !summary->converged)
        mbopt_remark(&study->options, "at --l2 %g, auto may have stopped short of the optimum",
                     goal->l2);
    goal->searched = true;
    goal->converged |= summary->converged;
}

static mbopt_status take_run(mbopt_study *study, const mbopt_cell *cell, mbopt_sweep_run *run,
                             float *weights)
{
    mbopt_tracer tracer = {.next_point = mbopt_next_point};
    trail own = {study, .tracer = &tracer};
    mbopt_options options = cell->asked;
    options.seed = run->seed;
    mbopt_summary summary;
    mbopt_status status = train(&own, study->problem, study->session, options, weights, &summary);
    study->findings->shown.evaluation_seconds += tracer.seconds;
    const bool diverged = status == MBOPT_ERR_DIVERGED;
    if (diverged || (!status && !summary.stopped)) {
        *run = (mbopt_sweep_run){
            .seed = run->seed,
            .diverged = diverged,
            .steps = summary.steps,
            .epochs = summary.epochs,
            .objective = isfinite(summary.objective) ? summary.objective : NAN,
            .steps_to_target = MBOPT_NEVER,
            .epochs_to_target = NAN,
            .curve = keep_curve(&study->findings->arena, &own),
        };
        status = run->curve ? mbopt_validate_run(study, run, weights) : MBOPT_NO_MEMORY;
        study->finished_runs++;
        if (!diverged)
            tell_goal(study, cell, weights, &summary);
    }
    free(own.points);
    return status;
}

mbopt_status mbopt_auto_take_runs(mbopt_study *study)
{
    float *weights = NULL;
    mbopt_status status = MBOPT_OK;
    for (mbopt_cell *cell = study->cells; cell < study->cells + study->cell_count; cell++) {
        if (!cell->lone_runs)
            continue;
        if (!weights && !MBOPT_NEW(&study->scratch, weights, mbopt_weight_count(study->problem)))
            return MBOPT_NO_MEMORY;
        for (int i = 0; !status && i < study->grid.seeds && mbopt_study_goes_on(study); i++)
            status = take_run(study, cell, &cell->lone_runs[i], weights);
        if (!status)
            status = mbopt_cell_summarise(study, cell);
    }
    return status;
}

/* Returns the seconds that it took; NaN if it never arrived, or needed no step. */
static double find_arrival(mbopt_sweep_run *run, double target)
{
    const mbopt_curve *curve = run->curve;
    for (int i = 0; !run->diverged && i < curve->count; i++)
        if (curve->objectives[i] <= target) {
            run->steps_to_target = curve->steps[i];
            run->epochs_to_target = curve->epochs[i];
            return i ? ((const timed_curve *)curve)->seconds[i] : NAN;
        }
    return NAN;
}

mbopt_status mbopt_auto_find_arrivals(mbopt_study *study)
{
    double *seconds;
    if (!MBOPT_NEW(&study->scratch, seconds, study->grid.seeds))
        return MBOPT_NO_MEMORY;
    for (mbopt_cell *cell = study->cells; cell < study->cells + study->cell_count; cell++) {
        int count = 0;
        for (; cell->lone_runs && count < study->grid.seeds && cell->lone_runs[count].curve;
             count++)
            seconds[count] = find_arrival(&cell->lone_runs[count], cell->goal->target);
        if (count > 0)
            cell->shown.seconds_to_target = mbopt_spread_of(seconds, count);
    }
    return MBOPT_OK;
}
