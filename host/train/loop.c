#include "train/loop.h"

#include <string.h>

#include "core/error.h"
#include "solve/descent.h"
#include "solve/finish.h"
#include "train/average.h"
#include "train/objective.h"
#include "train/record.h"
#include "train/stopping.h"

typedef struct {
    const mbopt_run *run;
    mbopt_record *record;
    float *weights; /* brought up to date only where they are needed */
    double checked; /* the objective at the latest check, or at the start */
    mbopt_average average;
} loop;

static mbopt_status begin(loop *own, const mbopt_state *state)
{
    const mbopt_run *run = own->run;
    mbopt_point point = {.weights = own->weights, .objective = own->checked};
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
    const double before = last ? point->objective : own->checked;
    own->checked = point->objective;
    return mbopt_check_convergence(run, own->weights, point->objective, before,
                                   &own->record->summary->converged);
}

/* A chunk ends early at a check for convergence, or at a point of record. */
static mbopt_status take_chunk(loop *own, int64_t planned)
{
    const mbopt_run *run = own->run;
    const mbopt_summary *summary = own->record->summary;
    const int64_t first = summary->steps;
    const bool checks = run->plan->stops_at_tol && run->plan->ending == MBOPT_ENDS_IN_STEPS;
    const int64_t check = checks ? mbopt_next_check(first, planned) : INT64_MAX;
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
    loop own = {run, record, state->weights, .checked = mbopt_objective_at_zero(run->problem)};
    mbopt_status status = mbopt_average_open(run->problem, run->plan, &own.average);
    if (!status)
        status = begin(&own, state);
    while (!status && record->summary->steps < planned && mbopt_record_goes_on(record))
        status = take_chunk(&own, planned);
    if (!status && planned > 0)
        status = fetch(&own, state);
    mbopt_average_close(&own.average);
    return status;
}

/* Full-batch steps need nothing of the mini-batch ones, so they outlive a rate that was too large.
 */
static mbopt_status finish(mbopt_record *record, const mbopt_state *state, mbopt_status status)
{
    const size_t bytes = mbopt_weight_count(record->run->problem) * sizeof(float);
    if (status == MBOPT_ERR_DIVERGED) {
        mbopt_remark(record->run->options,
                     "the mini-batch steps diverged, so the full-batch ones start from zero");
        memset(state->weights, 0, bytes);
    } else if (status || !mbopt_record_goes_on(record)) {
        return status;
    }
    if (state->velocity &&
        record->summary->steps > 0) /* of weights that are about to be left behind */
        memset(state->velocity, 0, bytes);
    if (state->squares && status)
        memset(state->squares, 0, bytes);
    return mbopt_finish(record, state->weights);
}

mbopt_status mbopt_run_to_end(const mbopt_run *run, const mbopt_state *state,
                              mbopt_summary *summary)
{
    mbopt_record record = mbopt_record_start(run, summary);
    summary->gap = NAN;
    mbopt_status status = take_steps(&record, state);
    if (run->plan->ending == MBOPT_ENDS_IN_QUASI_NEWTON)
        status = finish(&record, state, status);
    else if (run->plan->ending == MBOPT_ENDS_IN_LINE_SEARCH && !status)
        status = mbopt_descend(&record, state->weights);
    return mbopt_record_end(&record, status, state->weights);
}
