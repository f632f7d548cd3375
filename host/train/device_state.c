#include "train/device_state.h"

#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "train/devices.h"
#include "train/upkeep.h"

/* Pending work means something only to a back end that keeps its weights the same way. */
enum { FORM_WORDS = 3 };

typedef struct {
    int32_t form[FORM_WORDS];
    mbopt_pending pending;
    mbopt_item items[8];
} pending_room;

/* Free `pending.extras`, even after a failure. */
static mbopt_status make_room(const mbopt_run *run, pending_room *room)
{
    const mbopt_problem *problem = run->problem;
    const mbopt_cohort alone = mbopt_single_run(run->plan);
    const mbopt_upkeep upkeep = mbopt_upkeep_for(problem, &alone);
    const mbopt_optimizer rule = alone.method.rule.kind;
    const bool drifts = upkeep == MBOPT_UPKEEP_DRIFT,
               lags = drifts || upkeep == MBOPT_UPKEEP_SCALED;
    const int64_t extras = (int64_t)MBOPT_STATE_ARRAYS * MBOPT_EXTRA_WEIGHTS * problem->outputs;
    const int64_t weights = lags ? problem->outputs * problem->rows.features : 0;
    const int64_t velocity = mbopt_rule_has_velocity(rule) ? weights : 0;
    const int64_t squares = mbopt_rule_has_squares(rule) ? weights : 0;
    const int64_t marks = drifts ? problem->rows.features : 0;

    mbopt_pending *own = &room->pending;
    *own = (mbopt_pending){.extras = calloc(extras + weights + velocity + squares + marks, 4),
                           .scale = 1.0};
    if (!own->extras)
        return mbopt_fail(MBOPT_ERR_MEMORY, "no memory for the pending sparse updates");
    float *lines = own->extras + extras;
    own->lines[0] = weights ? lines : NULL;
    own->lines[1] = velocity ? lines + weights : NULL;
    own->lines[2] = squares ? lines + weights + velocity : NULL;
    own->marks = marks ? (int32_t *)(lines + weights + velocity + squares) : NULL;

    room->form[0] = run->session->backend != mbopt_cpu_backend_for(problem);
    room->form[1] = upkeep;
    room->form[2] = mbopt_drift_levels(problem, &alone.method.sampler);
    const mbopt_item items[sizeof room->items / sizeof *room->items] = {
        MBOPT_ITEMS("pending.form", room->form, FORM_WORDS),
        MBOPT_ITEMS("pending.weights", own->lines[0], weights),
        MBOPT_ITEMS("pending.velocity", own->lines[1], velocity),
        MBOPT_ITEMS("pending.squares", own->lines[2], squares),
        MBOPT_ITEMS("pending.extras", own->extras, extras),
        MBOPT_ITEMS("pending.marks", own->marks, marks),
        MBOPT_ITEM("pending.scale", own->scale),
        MBOPT_NO_MORE_ITEMS,
    };
    memcpy(room->items, items, sizeof items);
    return MBOPT_OK;
}

/* The steps since the latest anchoring; 0 if the next step makes its own anchors, or needs none. */
static int64_t steps_since_anchoring(const mbopt_run *run, int64_t steps)
{
    const int64_t period = run->plan->method.anchor_period;
    return period ? steps % period : 0;
}

static mbopt_status move_snapshot(mbopt_stash_move *move, mbopt_stash *stash, const mbopt_run *run,
                                  float *snapshot)
{
    const int64_t size = mbopt_weight_count(run->problem);
    return move(stash, (mbopt_item[]){MBOPT_ITEMS("svrg.snapshot", snapshot, size), {0}});
}

mbopt_status mbopt_device_state_put(const mbopt_run *run, int64_t steps, const float *snapshot,
                                    mbopt_stash *stash)
{
    mbopt_status status = steps_since_anchoring(run, steps)
                              ? move_snapshot(mbopt_stash_put, stash, run, (float *)snapshot)
                              : MBOPT_OK;
    if (status || !run->problem->rows.starts)
        return status;
    pending_room room;
    status = make_room(run, &room);
    if (!status)
        status = run->session->backend->fetch_pending(run->session, &room.pending);
    if (!status)
        status = mbopt_stash_put(stash, room.items);
    free(room.pending.extras);
    return status;
}

static mbopt_status load(const mbopt_run *run, const mbopt_state *state, int64_t step,
                         const mbopt_pending *pending)
{
    const mbopt_backend *backend = run->session->backend;
    const mbopt_status status = backend->load(run->session, state);
    return status || !run->problem->rows.starts ? status
                                                : backend->seek(run->session, step, pending);
}

/* The anchors are as many as the rows, so they are made again, by the step that first made them. */
static mbopt_status restore_anchors(const mbopt_run *run, int64_t step, float *snapshot,
                                    mbopt_stash *stash)
{
    mbopt_status status = move_snapshot(mbopt_stash_get, stash, run, snapshot);
    if (!status)
        status = load(run, &(mbopt_state){.weights = snapshot}, step, NULL);
    int64_t end = step + 1;
    if (!status) /* for its vote, as steps take none */
        status = mbopt_ranks_least(run->problem->ranks, &end);
    mbopt_leg leg = {.first = step, .stops = &end, .stop_count = 1};
    return status ? status : mbopt_run_steps(run, &leg);
}

static bool has_same_form(const pending_room *room, mbopt_stash *stash)
{
    int32_t form[FORM_WORDS];
    return !mbopt_stash_get(stash,
                            (mbopt_item[]){MBOPT_ITEMS("pending.form", form, FORM_WORDS), {0}}) &&
           memcmp(form, room->form, sizeof form) == 0;
}

static mbopt_status get_pending(const mbopt_run *run, int64_t steps, pending_room *room,
                                mbopt_stash *stash)
{
    const mbopt_status status = mbopt_stash_get(stash, room->items);
    const int32_t *marks = room->pending.marks;
    const int64_t now = steps % (INT64_C(1) << room->form[2]);
    for (int64_t j = 0; !status && marks && j < run->problem->rows.features; j++)
        if (marks[j] < 0 || marks[j] > now)
            return mbopt_stash_refuse("pending.marks");
    return status;
}

mbopt_status mbopt_device_state_restore(const mbopt_run *run, int64_t steps,
                                        const mbopt_state *state, float *snapshot,
                                        mbopt_stash *stash)
{
    const int64_t since = steps_since_anchoring(run, steps);
    mbopt_status status = since ? restore_anchors(run, steps - since, snapshot, stash) : MBOPT_OK;
    pending_room room = {0};
    if (!status && run->problem->rows.starts)
        status = make_room(run, &room);
    const bool exact = room.pending.extras && has_same_form(&room, stash);
    if (exact)
        status = get_pending(run, steps, &room, stash);
    if (!status)
        status = load(run, state, steps, exact ? &room.pending : NULL);
    free(room.pending.extras);
    return status;
}
