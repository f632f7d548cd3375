#include "train/loop.h"

#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "solve/descent.h"
#include "solve/finish.h"
#include "train/average.h"
#include "train/checkpoint.h"
#include "train/device_state.h"
#include "train/objective.h"
#include "train/read_ahead.h"
#include "train/record.h"
#include "train/stopping.h"

typedef struct {
    const mbopt_run *run;
    mbopt_record *record;
    const mbopt_state *state; /* brought up to date only where it is needed */
    float *weights;           /* of that */
    double checked;           /* the objective at the latest check, or at the start */
    mbopt_average average;
    mbopt_read_ahead ahead;
    float *snapshot; /* of svrg's latest anchoring; NULL unless the run may be resumed from that */
} loop;

static mbopt_status begin(loop *own)
{
    const mbopt_run *run = own->run;
    mbopt_point point = {.weights = own->weights, .objective = own->checked};
    mbopt_status status =
        run->warm ? run->session->backend->load(run->session, own->state) : MBOPT_OK;
    if (!status && run->warm)
        status = mbopt_run_objective(run, own->weights, &point.objective);
    return status ? status : mbopt_record_point(own->record, &point);
}

static mbopt_status move_checked(mbopt_stash_move *move, mbopt_stash *stash, loop *own)
{
    return move(stash, (mbopt_item[]){MBOPT_ITEM("run.checked", own->checked), {0}});
}

static mbopt_status resume(loop *own)
{
    const mbopt_keeper *keeper = own->run->keeper;
    mbopt_summary *summary = own->record->summary;
    const bool has_new_length =
        keeper->standing.planned_steps != own->run->plan->method.timetable.planned_steps;
    mbopt_status status = move_checked(mbopt_stash_get, keeper->resumed, own);
    if (!status)
        status = mbopt_average_restore(&own->average, summary->steps, has_new_length, own->weights,
                                       keeper->resumed);
    summary->averaged = own->average.count;
    return status ? status
                  : mbopt_device_state_restore(own->run, summary->steps, own->state, own->snapshot,
                                               keeper->resumed);
}

/* Fetches all of the state, and puts the rest of what the next step needs in the model's stash. */
static mbopt_status keep(loop *own)
{
    const mbopt_run *run = own->run;
    mbopt_stash *stash = &run->keeper->model->stash;
    mbopt_status status = run->session->backend->fetch(run->session, own->state);
    if (!status)
        status = move_checked(mbopt_stash_put, stash, own);
    if (!status)
        status = mbopt_device_state_put(run, own->record->summary->steps, own->snapshot, stash);
    if (!status)
        status = mbopt_average_put(&own->average, own->weights, stash);
    mbopt_average_get(&own->average, own->weights);
    return status;
}

/* It may bring *end closer. */
static mbopt_status step(loop *own, int64_t first, int64_t *end)
{
    mbopt_session *session = own->run->session;
    const mbopt_method *method = &own->run->plan->method;
    mbopt_status status = MBOPT_OK;
    if (own->snapshot) {
        *end = mbopt_next_anchoring(method, first, *end);
        if (mbopt_anchors_at(method, first))
            status = session->backend->fetch(session, &(mbopt_state){.weights = own->snapshot});
    }
    if (!status) /* the last vote before the steps, so nothing that may fail comes after it */
        status = mbopt_ranks_least(own->run->problem->ranks, end);
    mbopt_leg leg = {.first = first, .stops = end, .stop_count = 1};
    mbopt_average_add_stops(&own->average, &leg);
    *end = leg.stops[leg.stop_count - 1];
    if (!status)
        status = mbopt_run_steps(own->run, &leg);
    if (status)
        return status;
    mbopt_average_add_snapshots(&own->average, &leg);
    own->record->summary->averaged = own->average.count;
    return leg.finite ? MBOPT_OK : mbopt_run_diverged(own->run, *end, "a weight overflowed");
}

/* The run's weights are the average, once that has begun. */
static mbopt_status fetch(const loop *own, const mbopt_state *state)
{
    const mbopt_status status = mbopt_run_fetch(own->run, state);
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

/* A chunk ends early at a check for convergence, a point of record or a checkpoint. */
static mbopt_status take_chunk(loop *own, int64_t planned)
{
    const mbopt_run *run = own->run;
    const mbopt_summary *summary = own->record->summary;
    const int64_t first = summary->steps;
    const bool checks = run->plan->stops_at_tol && run->plan->ending == MBOPT_ENDS_IN_STEPS;
    const int64_t check = checks ? mbopt_next_check(first, planned) : INT64_MAX;
    const int64_t noted = mbopt_min(mbopt_record_next(own->record), planned);
    int64_t end = mbopt_min(first + run->session->paces[0].chunk_steps, mbopt_min(check, noted));
    end = mbopt_min(end, mbopt_checkpoint_next(own->record));
    end = mbopt_min(end, mbopt_read_ahead_from(&own->ahead, first));

    mbopt_status status = step(own, first, &end);
    mbopt_point point = {end, mbopt_epochs_after(&run->plan->method, end), NULL, NAN};
    if (!status && (end == check || end == noted))
        status = fetch(own, &(mbopt_state){.weights = own->weights});
    if (!status && end == check)
        status = check_tolerance(own, &point, end == planned);
    if (end == noted || summary->converged)
        point.weights = own->weights;
    if (!status)
        status = mbopt_record_point(own->record, &point);
    const bool is_last = end == planned && run->plan->ending == MBOPT_ENDS_IN_STEPS;
    if (status || is_last || !mbopt_checkpoint_is_due(own->record))
        return status;
    status = keep(own);
    return status ? status : mbopt_checkpoint_take(own->record, own->weights);
}

/* The plan's steps, from the record's first point or from where it was resumed. Leaves `state` as
 * of its latest point. */
static mbopt_status take_steps(mbopt_record *record, const mbopt_state *state)
{
    const mbopt_run *run = record->run;
    const int64_t planned = run->plan->method.timetable.planned_steps;
    loop own = {run, record, state, state->weights,
                .checked = mbopt_objective_at_zero(run->problem)};
    mbopt_status status = mbopt_average_open(run->problem, run->plan, &own.average);
    if (!status && run->keeper && run->plan->method.anchor_period) {
        own.snapshot = malloc(mbopt_weight_count(run->problem) * sizeof *own.snapshot);
        if (!own.snapshot)
            status = mbopt_fail(MBOPT_ERR_MEMORY, "no memory for svrg's snapshot");
    }
    if (!status)
        status = run->keeper && run->keeper->resumed ? resume(&own) : begin(&own);
    mbopt_read_ahead_open(run->problem, &run->plan->method, run->options, &own.ahead);
    while (!status && record->summary->steps < planned && mbopt_record_goes_on(record))
        status = take_chunk(&own, planned);
    mbopt_read_ahead_close(&own.ahead);
    const bool ends_run = run->plan->ending == MBOPT_ENDS_IN_STEPS || !mbopt_record_goes_on(record);
    if (!status && ends_run && run->keeper)
        status = keep(&own);
    else if (!status && planned > 0)
        status = fetch(&own, state);
    if (!status) /* an average, or what was kept, is still each rank's own */
        status = mbopt_ranks_follow_first(run->problem->ranks, state->weights,
                                          mbopt_weight_count(run->problem));
    free(own.snapshot);
    mbopt_average_close(&own.average);
    return status;
}

/* Full-batch steps need nothing of the mini-batch ones, so they outlive a rate that was too large.
 */
static mbopt_status begin_walk(mbopt_record *record, const mbopt_state *state, mbopt_status status)
{
    const size_t bytes = mbopt_weight_count(record->run->problem) * sizeof(float);
    const bool finishes = record->run->plan->ending == MBOPT_ENDS_IN_QUASI_NEWTON;
    if (finishes && status == MBOPT_ERR_DIVERGED) {
        mbopt_remark(record->run->options,
                     "the mini-batch steps diverged, so the full-batch ones start from zero");
        memset(state->weights, 0, bytes);
    } else if (status || !mbopt_record_goes_on(record)) {
        return status;
    }
    if (state->velocity && record->summary->steps > 0) /* of weights that will be left behind */
        memset(state->velocity, 0, bytes);
    if (state->squares && status)
        memset(state->squares, 0, bytes);
    record->walks = true;
    return MBOPT_OK;
}

static mbopt_status walk(mbopt_record *record, float *weights)
{
    const mbopt_keeper *keeper = record->run->keeper;
    if (keeper && keeper->standing.finished && !keeper->has_new_length)
        return MBOPT_OK;
    return record->run->plan->ending == MBOPT_ENDS_IN_QUASI_NEWTON ? mbopt_finish(record, weights)
                                                                   : mbopt_descend(record, weights);
}

mbopt_status mbopt_run_to_end(const mbopt_run *run, const mbopt_state *state,
                              mbopt_summary *summary)
{
    mbopt_record record = mbopt_record_start(run, summary);
    summary->gap = NAN;
    mbopt_status status = mbopt_checkpoint_begin(&record, state->weights);
    if (!status && !record.walks) {
        status = take_steps(&record, state);
        if (run->plan->ending != MBOPT_ENDS_IN_STEPS)
            status = begin_walk(&record, state, status);
    }
    if (!status && record.walks && mbopt_record_goes_on(&record))
        status = walk(&record, state->weights);
    if (!status)
        status = mbopt_checkpoint_end(&record, state->weights);
    return mbopt_record_end(&record, status, state->weights);
}
