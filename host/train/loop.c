#include "train/loop.h"

#include "train/average.h"
#include "train/objective.h"
#include "train/record.h"
#include "train/stopping.h"

typedef struct {
    const mbopt_run *run;
    mbopt_record *record;
    float *weights; /* brought up to date only where they are needed */
    mbopt_trend trend;
    mbopt_average average;
} loop;

static mbopt_status begin(loop *own, const mbopt_state *state)
{
    const mbopt_run *run = own->run;
    mbopt_point point = {.weights = own->weights, .objective = own->trend.start};
    mbopt_status status = run->warm ? run->session->backend->load(run->session, state) : MBOPT_OK;
    if (!status && run->warm)
        status = mbopt_run_objective(run, own->weights, &point.objective);
    return status ? status : mbopt_record_point(own->record, &point);
}

/* It may bring *end closer. */
static mbopt_status step(loop *own, int64_t first, int64_t *end)
{
    mbopt_session *session = own->run->session;
    mbopt_leg leg = {.first = first, .stops = end, .stop_count = 1};
    mbopt_average_add_stops(&own->average, &leg);
    *end = leg.stops[leg.stop_count - 1];
    const mbopt_status status = session->backend->run(session, &leg, 1);
    if (status)
        return status;
    mbopt_average_add_snapshots(&own->average, &leg);
    own->record->summary->averaged = own->average.count;
    return leg.finite ? MBOPT_OK : mbopt_run_diverged(own->run, *end, "a weight overflowed");
}

/* The run's weights are the average, once that has begun. */
static mbopt_status fetch(const loop *own, const mbopt_state *state)
{
    const mbopt_status status = own->run->session->backend->fetch(own->run->session, state);
    mbopt_average_get(&own->average, state->weights);
    return status;
}

static mbopt_status check_tolerance(loop *own, mbopt_point *point, bool last)
{
    const mbopt_run *run = own->run;
    const mbopt_status status = mbopt_run_objective(run, own->weights, &point->objective);
    if (status)
        return status;
    if (!isfinite(point->objective))
        return mbopt_run_diverged(run, point->steps, "the loss overflowed");
    return mbopt_check_convergence(run->problem, run->session, run->plan, run->options,
                                   own->weights, point->objective, last, &own->trend,
                                   &own->record->summary->converged);
}

/* A chunk ends early at a check for convergence, or at a point of record. */
static mbopt_status take_chunk(loop *own, int64_t planned)
{
    const mbopt_run *run = own->run;
    const mbopt_summary *summary = own->record->summary;
    const int64_t first = summary->steps;
    const int64_t check = run->plan->stops_at_tol ? mbopt_next_check(first, planned) : INT64_MAX;
    const int64_t noted = mbopt_min(mbopt_record_next(own->record), planned);
    int64_t end = mbopt_min(first + run->session->paces[0].chunk_steps, mbopt_min(check, noted));

    mbopt_status status = step(own, first, &end);
    mbopt_point point = {end, mbopt_epochs_after(&run->plan->method, end), NULL, NAN};
    if (!status && (end == check || end == noted))
        status = fetch(own, &(mbopt_state){.weights = own->weights});
    if (!status && end == check)
        status = check_tolerance(own, &point, end == planned);
    if (end == noted || summary->converged)
        point.weights = own->weights;
    return status ? status : mbopt_record_point(own->record, &point);
}

/* The plan's steps, from the first point of the record. Leaves `state` as of its latest point. */
static mbopt_status take_steps(mbopt_record *record, const mbopt_state *state)
{
    const mbopt_run *run = record->run;
    const int64_t planned = run->plan->method.timetable.planned_steps;
    loop own = {run, record, state->weights,
                .trend = {.start = mbopt_objective_at_zero(run->problem)}};
    mbopt_status status = mbopt_average_open(run->problem, run->plan, &own.average);
    if (!status)
        status = begin(&own, state);
    while (!status && record->summary->steps < planned && mbopt_record_goes_on(record))
        status = take_chunk(&own, planned);
    if (!status)
        status = fetch(&own, state);
    mbopt_average_close(&own.average);
    return status;
}

mbopt_status mbopt_run_to_end(const mbopt_run *run, const mbopt_state *state,
                              mbopt_summary *summary)
{
    mbopt_record record = mbopt_record_start(run, summary);
    const mbopt_status status = take_steps(&record, state);
    return mbopt_record_end(&record, status, state->weights);
}
