#include "sweep/solo.h"

#include "core/clock.h"
#include "core/error.h"
#include "sweep/cells.h"
#include "sweep/squad.h"
#include "sweep/summary.h"
#include "train/objective.h"

enum { NOISE_POINTS = 10, LATER_POINTS = 8, MOST_POINTS = NOISE_POINTS + LATER_POINTS };

static const char ONLY_TOUCHED[] = "runs touch the target, but do not end there";

/* A sweep that has been stopped still takes a moment to conclude from what it has. */
static bool has_time(mbopt_study *study)
{
    return mbopt_crew_goes_on(&study->crew) || mbopt_now() < study->crew.stopped_at + 1.0;
}

/* Starts the cell's best rate with room for `steps` steps. */
static mbopt_status start_alone(mbopt_study *study, const mbopt_cell *cell, uint64_t seed,
                                int64_t steps)
{
    mbopt_plan plan = cell->plan;
    plan.tuning.lr = (float)cell->shown.best->lr;
    plan.method.sampler.seed = seed;
    if (mbopt_cell_has_free_length(cell))
        plan.method.timetable.planned_steps = steps;
    const mbopt_cohort alone = mbopt_single_run(&plan);
    return study->session->backend->start(study->session, &alone, 1);
}

static mbopt_status step_alone(mbopt_study *study, int64_t first, int64_t end)
{
    mbopt_status status = MBOPT_OK;
    for (int64_t stop; !status && first < end && has_time(study); first = stop) {
        stop = mbopt_min(first + study->session->paces[0].chunk_steps, end);
        status = study->session->backend->run(
            study->session, &(mbopt_leg){.first = first, .stops = &stop, .stop_count = 1}, 1);
    }
    return status;
}

/* Every step costs the same, so a short stretch is scaled to the whole. Keeps the least time. */
static mbopt_status time_cell(mbopt_study *study, mbopt_cell *cell)
{
    enum { STRETCHES_PER_CHUNK = 16 };
    mbopt_session *session = study->session;
    const mbopt_spread steps = cell->shown.best->steps_to_target;
    mbopt_status status = start_alone(study, cell, study->options.seed, (int64_t)steps.median);
    if (status)
        return status;
    const int64_t stretch = mbopt_min(
        (int64_t)steps.median, mbopt_ceil_div(session->paces[0].chunk_steps, STRETCHES_PER_CHUNK));
    const double began = mbopt_now();
    status = session->backend->run(session, &(mbopt_leg){.stops = &stretch, .stop_count = 1}, 1);
    const double each = (mbopt_now() - began) / (double)stretch;
    if (!(cell->shown.seconds_to_target.median <= steps.median * each))
        cell->shown.seconds_to_target =
            (mbopt_spread){steps.least * each, steps.median * each, steps.most * each};
    return status;
}

/* The cells take turns, so that a slow moment of the machine does not count against only one. */
static mbopt_status time_cells(mbopt_study *study, mbopt_cell *cells)
{
    enum { TURNS = 5 };
    mbopt_status status = MBOPT_OK;
    const int timings = study->crew.self == 0 ? TURNS * study->batch_count : 0;
    for (int i = 0; !status && i < timings && has_time(study); i++) {
        mbopt_cell *cell = &cells[i % study->batch_count];
        if (cell->shown.best && cell->shown.best->steps_to_target.median > 0.0)
            status = time_cell(study, cell);
    }
    for (int i = 0; i < study->batch_count; i++)
        MBOPT_POST(&study->crew, 0, cells[i].shown.seconds_to_target);
    return status ? status : mbopt_crew_share(&study->crew);
}

/* One run again, stopping along its way to the target or its end, and then where it could end. */
typedef struct {
    const mbopt_cell *cell;
    const mbopt_sweep_run *run;
    int noise_count, count;
    int64_t steps[MOST_POINTS];
    double epochs[MOST_POINTS], objectives[MOST_POINTS], noise_scales[NOISE_POINTS];
    bool exact[MOST_POINTS];
    mbopt_curve curve;
    mbopt_options options;
} replay;

static void add_point(replay *again, int64_t steps)
{
    if (again->count > 0 && steps <= again->steps[again->count - 1])
        return;
    again->epochs[again->count] = mbopt_epochs_after(&again->cell->plan.method, steps);
    again->exact[again->count] = true;
    again->steps[again->count++] = steps;
}

/* The first seed that does what the recommendation will promise, or else any that is sound. */
static const mbopt_sweep_run *choose_run(const mbopt_cell *cell)
{
    const mbopt_sweep_rate *rate = cell->shown.best;
    const mbopt_sweep_run *sound = NULL;
    for (int i = 0; i < rate->run_count; i++) {
        const mbopt_sweep_run *run = rate->runs[i];
        if (mbopt_cell_has_free_length(cell) ? run->steps_to_target != MBOPT_NEVER
                                             : run->objective <= cell->goal->target)
            return run;
        if (!sound && !run->diverged)
            sound = run;
    }
    return sound;
}

static void list_points(replay *again)
{
    const mbopt_sweep_run *run = again->run;
    const bool arrived = run->steps_to_target != MBOPT_NEVER;
    const int64_t end = arrived ? run->steps_to_target : run->steps;
    add_point(again, 0);
    for (int i = 1; end > 0 && i < NOISE_POINTS; i++)
        add_point(again, llround(pow((double)end, i / (NOISE_POINTS - 1.0))));
    again->noise_count = again->count;
    if (!mbopt_cell_has_free_length(again->cell)) {
        add_point(again, run->steps);
        return;
    }
    /* From where the slowest seed had arrived, so that the length suits other seeds too. */
    const mbopt_sweep_rate *rate = again->cell->shown.best;
    int64_t steps = 0;
    for (int i = 0; i < rate->run_count; i++)
        steps = mbopt_max(steps, rate->runs[i]->steps_to_target);
    const int64_t limit = again->cell->plan.method.timetable.planned_steps;
    for (int i = 0; arrived && i < LATER_POINTS; i++)
        add_point(again, steps = mbopt_min(mbopt_next_point(steps), limit));
}

/* Leaves the weights at every point in `weights`. */
static mbopt_status run_again(mbopt_study *study, replay *again, float *weights)
{
    mbopt_session *session = study->session;
    const int64_t size = mbopt_weight_count(study->problem);
    mbopt_status status =
        start_alone(study, again->cell, again->run->seed, again->steps[again->count - 1]);
    for (int i = 1; !status && i < again->count; i++) {
        status = step_alone(study, again->steps[i - 1], again->steps[i]);
        if (!status)
            status =
                session->backend->fetch(session, &(mbopt_state){.weights = weights + i * size});
    }
    if (!status)
        status = session->backend->mean_losses(session, weights, again->count, again->objectives);
    for (int i = 0; i < again->count; i++)
        again->objectives[i] += mbopt_penalty(study->problem, weights + i * size,
                                              again->cell->goal->l2, study->options.l1);
    return status;
}

/* The penalty is the same for every row, so it adds to the gradient and not to its variance. */
static mbopt_status find_noise_scales(const mbopt_study *study, replay *again, const float *weights,
                                      double *gradients)
{
    const int64_t size = mbopt_weight_count(study->problem);
    double losses[NOISE_POINTS], second_moments[NOISE_POINTS];
    const mbopt_status status = study->session->backend->gradients(
        study->session,
        &(mbopt_pass){weights, again->noise_count, 0.0f, losses, gradients, second_moments});
    for (int i = 0; !status && i < again->noise_count; i++) {
        double trace = second_moments[i], length = 0.0;
        for (int64_t j = i * size; j < (i + 1) * size; j++) {
            const bool penalised = (j + 1) % (study->problem->rows.features + 1);
            trace -= gradients[j] * gradients[j];
            const double slope =
                penalised ? mbopt_penalised_slope(gradients[j], weights[j], again->cell->goal->l2,
                                                  study->options.l1)
                          : gradients[j];
            length += slope * slope;
        }
        again->noise_scales[i] = length > 0.0 ? fmax(trace, 0.0) / length : NAN;
    }
    return status;
}

/* The first later point at or below the target, or else the arrival itself if the run can end
 * there; -1 if there is none. */
static int find_end(const replay *again)
{
    const double target = again->cell->goal->target;
    for (int i = again->noise_count; i < again->count; i++)
        if (again->objectives[i] <= target)
            return i;
    const int arrival = again->noise_count - 1;
    const bool can_end = mbopt_cell_has_free_length(again->cell) || arrival == again->count - 1;
    return can_end && again->objectives[arrival] <= target ? arrival : -1;
}

static void recommend(const mbopt_study *study, replay *again, mbopt_sweep_series *series)
{
    const int end = find_end(again);
    if (end < 0) {
        series->no_recommendation = ONLY_TOUCHED;
        return;
    }
    mbopt_options *options = &again->options;
    *options = mbopt_cell_options(study, again->cell, again->cell->shown.best, again->run);
    if (mbopt_cell_has_free_length(again->cell)) {
        options->steps = again->steps[end];
        options->epochs = MBOPT_AUTO;
    }
    series->recommended = options;
    series->no_recommendation = NULL;
}

static mbopt_status measure_replay(mbopt_study *study, replay *again, bool *in_time)
{
    const int64_t size = mbopt_weight_count(study->problem);
    mbopt_arena arena = {0};
    float *weights;
    double *gradients;
    mbopt_status status = MBOPT_NEW(&arena, weights, again->count * size) &&
                                  MBOPT_NEW(&arena, gradients, again->noise_count * size)
                              ? run_again(study, again, weights)
                              : MBOPT_NO_MEMORY;
    *in_time = !status && has_time(study); /* else the run was cut short */
    if (*in_time)
        status = find_noise_scales(study, again, weights, gradients);
    mbopt_arena_free(&arena);
    return status;
}

static mbopt_status replay_cell(mbopt_study *study, const mbopt_cell *cell,
                                mbopt_sweep_series *series, bool *in_time)
{
    replay *again;
    if (!MBOPT_NEW(&study->findings->arena, again, 1))
        return MBOPT_NO_MEMORY;
    again->cell = cell;
    again->run = choose_run(cell);
    list_points(again);

    mbopt_crew *crew = &study->crew;
    *in_time = crew->self == 0 && has_time(study);
    mbopt_status status = *in_time ? measure_replay(study, again, in_time) : MBOPT_OK;
    MBOPT_POST(crew, 0, *in_time);
    MBOPT_POST(crew, 0, again->objectives);
    MBOPT_POST(crew, 0, again->noise_scales);
    if (!status)
        status = mbopt_crew_share(crew);
    if (status || !*in_time)
        return status;
    again->curve = (mbopt_curve){again->noise_count, again->steps, again->epochs, again->objectives,
                                 again->exact};
    series->noise_curve = &again->curve;
    series->noise_scales = again->noise_scales;
    if (series->fastest)
        recommend(study, again, series);
    return MBOPT_OK;
}

/* Runs that went alone were timed as they went, and were `train`'s own already. */
static mbopt_status recommend_lone_run(mbopt_study *study, const mbopt_cell *cell,
                                       mbopt_sweep_series *series)
{
    if (!cell->shown.best || isnan(cell->shown.seconds_to_target.median))
        return MBOPT_OK;
    const mbopt_sweep_run *run = choose_run(cell);
    series->no_recommendation = ONLY_TOUCHED;
    if (!(run->objective <= series->target))
        return MBOPT_OK;
    mbopt_options *options;
    if (!MBOPT_NEW(&study->findings->arena, options, 1))
        return MBOPT_NO_MEMORY;
    *options = mbopt_cell_options(study, cell, cell->shown.best, run);
    series->fastest = &cell->shown;
    series->recommended = options;
    series->no_recommendation = NULL;
    return MBOPT_OK;
}

/* The cell with the least time above `seconds`, or NULL. */
static const mbopt_cell *next_fastest(const mbopt_study *study, const mbopt_cell *cells,
                                      double seconds)
{
    const mbopt_cell *next = NULL;
    for (const mbopt_cell *cell = cells; cell < cells + study->batch_count; cell++) {
        const double own = cell->shown.seconds_to_target.median;
        if (own > seconds && (!next || own < next->shown.seconds_to_target.median))
            next = cell;
    }
    return next;
}

mbopt_status mbopt_series_solo(mbopt_study *study, mbopt_cell *cells, mbopt_sweep_series *series)
{
    const mbopt_cell *best = NULL;
    for (const mbopt_cell *cell = cells; cell < cells + study->batch_count; cell++)
        if (cell->shown.best && mbopt_rate_beats(cell->shown.best, best ? best->shown.best : NULL))
            best = cell;
    series->no_recommendation = !best ? "the runs diverged at every rate"
                                : series->start <= series->target
                                    ? "the target is met before the first step"
                                    : "no batch size reached the target with most of its seeds";
    if (cells->lone_runs) /* then it is the only cell */
        return recommend_lone_run(study, cells, series);
    mbopt_status status = time_cells(study, cells);
    const mbopt_cell *cell = next_fastest(study, cells, -1.0);
    bool in_time = true;
    if (!status && !cell && best)
        status = replay_cell(study, best, series, &in_time); /* for its noise scales */
    for (; !status && cell && !series->recommended && in_time;
         cell = next_fastest(study, cells, cell->shown.seconds_to_target.median)) {
        series->fastest = &cell->shown;
        status = replay_cell(study, cell, series, &in_time);
    }
    if (!series->recommended)
        series->fastest = NULL;
    if (!series->noise_curve && study->crew.stopped)
        series->no_recommendation = "the sweep was stopped";
    return status;
}
