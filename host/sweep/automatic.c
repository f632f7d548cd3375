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
    return !own->lacks_memory && mbopt_crew_goes_on(&own->study->crew);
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

/* A lone run, as the worker that took it tells the rest. */
typedef struct {
    const mbopt_cell *cell;
    mbopt_sweep_run *run;
    int worker;
    struct {
        bool finished, diverged, converged;
        int64_t steps;
        double epochs, objective;
        mbopt_validation validation;
        int point_count;
    } told;
    point *points;
} outing;

static const mbopt_curve *keep_curve(mbopt_arena *arena, const point *points, int count)
{
    timed_curve *curve;
    int64_t *steps;
    double *epochs, *objectives;
    bool *exact;
    if (!MBOPT_NEW(arena, curve, 1) || !MBOPT_NEW(arena, curve->seconds, count) ||
        !MBOPT_NEW(arena, steps, count) || !MBOPT_NEW(arena, epochs, count) ||
        !MBOPT_NEW(arena, objectives, count) || !MBOPT_NEW(arena, exact, count))
        return NULL;
    for (int i = 0; i < count; i++) {
        steps[i] = points[i].steps;
        epochs[i] = points[i].epochs;
        objectives[i] = points[i].objective;
        curve->seconds[i] = points[i].seconds;
        exact[i] = true;
    }
    curve->shown = (mbopt_curve){count, steps, epochs, objectives, exact};
    return &curve->shown;
}

/* A run that goes on until it has converged is as good a guide to the optimum as a reference. */
static void tell_goal(const mbopt_study *study, const mbopt_cell *cell, bool converged)
{
    const mbopt_options *asked = &cell->asked;
    mbopt_goal *goal = cell->goal;
    if (asked->epochs != MBOPT_AUTO || asked->steps != MBOPT_AUTO || asked->tol != MBOPT_AUTO)
        return;
    if (!goal->searched && !converged)
        mbopt_remark(&study->options, "at --l2 %g, auto may have stopped short of the optimum",
                     goal->l2);
    goal->searched = true;
    goal->converged |= converged;
}

static mbopt_status take_run(mbopt_study *study, outing *out, float *weights)
{
    mbopt_tracer tracer = {.next_point = mbopt_next_point};
    trail own = {study, .tracer = &tracer};
    mbopt_options options = out->cell->asked;
    options.seed = out->run->seed;
    mbopt_summary summary;
    const mbopt_status status =
        train(&own, study->problem, study->session, options, weights, &summary);
    study->findings->shown.evaluation_seconds += tracer.seconds;
    out->points = own.points;
    const bool diverged = status == MBOPT_ERR_DIVERGED;
    if (!diverged && (status || summary.stopped))
        return status;
    out->told = (__typeof__(out->told)){
        .finished = true,
        .diverged = diverged,
        .converged = summary.converged,
        .steps = summary.steps,
        .epochs = summary.epochs,
        .objective = isfinite(summary.objective) ? summary.objective : NAN,
        .point_count = own.count,
    };
    study->crew.own_ended++;
    if (!diverged)
        mbopt_goal_note(study, out->cell->goal, weights, summary.objective);
    return mbopt_validate_run(study, weights, diverged, &out->told.validation);
}

static mbopt_status share_outings(mbopt_crew *crew, outing *outings, int count)
{
    for (outing *out = outings; out < outings + count; out++)
        MBOPT_POST(crew, out->worker, out->told);
    const mbopt_status status = mbopt_crew_share(crew);
    for (outing *out = outings; !status && out < outings + count; out++) {
        if (!out->points)
            out->points = calloc(out->told.point_count + 1, sizeof *out->points);
        if (!out->points)
            return MBOPT_NO_MEMORY;
        mbopt_crew_post(crew, out->worker, out->points,
                        out->told.point_count * (int64_t)sizeof *out->points);
    }
    crew->own_ended = 0;
    return status ? status : mbopt_crew_share(crew);
}

static mbopt_status put_in_tree(mbopt_study *study, const outing *out)
{
    *out->run = (mbopt_sweep_run){
        .seed = out->run->seed,
        .diverged = out->told.diverged,
        .steps = out->told.steps,
        .epochs = out->told.epochs,
        .objective = out->told.objective,
        .steps_to_target = MBOPT_NEVER,
        .epochs_to_target = NAN,
        .curve = keep_curve(&study->findings->arena, out->points, out->told.point_count),
        .validation = out->told.validation,
    };
    mbopt_count_finished(study, out->worker, 1);
    if (!out->told.diverged)
        tell_goal(study, out->cell, out->told.converged);
    return out->run->curve ? MBOPT_OK : MBOPT_NO_MEMORY;
}

/* Runs grow longer or shorter along a list of penalties, so they are dealt back and forth. */
static int list_outings(const mbopt_study *study, outing *outings)
{
    const int workers = study->crew.count;
    int count = 0;
    for (const mbopt_cell *cell = study->cells; cell < study->cells + study->cell_count; cell++)
        for (int i = 0; cell->lone_runs && i < study->grid.seeds; i++, count++) {
            const int turn = count % (2 * workers);
            outings[count] = (outing){cell, &cell->lone_runs[i],
                                      .worker = turn < workers ? turn : 2 * workers - 1 - turn};
        }
    return count;
}

mbopt_status mbopt_auto_take_runs(mbopt_study *study)
{
    if (!mbopt_auto_is_listed(&study->grid))
        return MBOPT_OK;
    mbopt_crew *crew = &study->crew;
    outing *outings;
    float *weights;
    if (!MBOPT_NEW(&study->scratch, outings, (int64_t)study->cell_count * study->grid.seeds) ||
        !MBOPT_NEW(&study->scratch, weights, mbopt_weight_count(study->problem)))
        return MBOPT_NO_MEMORY;
    const int count = list_outings(study, outings);
    mbopt_status status = MBOPT_OK;
    for (int i = 0; !status && i < count; i++)
        if (outings[i].worker == crew->self && mbopt_crew_goes_on(crew))
            status = take_run(study, &outings[i], weights);
    if (!status)
        status = share_outings(crew, outings, count);
    for (int i = 0; i < count; i++) {
        if (!status && outings[i].told.finished)
            status = put_in_tree(study, &outings[i]);
        free(outings[i].points);
    }
    for (int i = 0; !status && i < study->cell_count; i++)
        if (study->cells[i].lone_runs)
            status = mbopt_cell_summarise(study, &study->cells[i]);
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
        for (int i = 0; cell->lone_runs && i < study->grid.seeds; i++)
            if (cell->lone_runs[i].curve)
                seconds[count++] = find_arrival(&cell->lone_runs[i], cell->goal->target);
        if (count > 0)
            cell->shown.seconds_to_target = mbopt_spread_of(seconds, count);
    }
    return MBOPT_OK;
}
