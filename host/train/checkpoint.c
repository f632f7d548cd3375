#include "train/checkpoint.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "core/clock.h"
#include "core/error.h"
#include "core/options.h"

static const double DEFAULT_SECONDS = 60.0;

enum { PRINT_WORDS = sizeof(mbopt_fingerprint) / sizeof(uint64_t) };

mbopt_status mbopt_origin_move(mbopt_stash_move *move, mbopt_stash *stash, mbopt_origin *origin,
                               mbopt_standing *standing)
{
    const bool has_element = move == mbopt_stash_put || mbopt_stash_has(stash, "data.element");
    const mbopt_item items[] = {
        MBOPT_ITEM("data.rows", origin->rows),
        MBOPT_ITEM("data.storage", origin->storage),
        MBOPT_ITEMS("data.element", &origin->element, has_element),
        MBOPT_ITEMS("data.fingerprint", (uint64_t *)&origin->data, PRINT_WORDS),
        MBOPT_ITEMS("validation.fingerprint", (uint64_t *)&origin->watched, PRINT_WORDS),
        MBOPT_ITEM("validation.fraction", origin->held_fraction),
        MBOPT_ITEM("validation.seed", origin->held_seed),
        MBOPT_ITEM("run.warm", origin->warm),
        MBOPT_ITEM("run.recentres", origin->recentres),
        MBOPT_ITEM("run.steps", standing->steps),
        MBOPT_ITEM("run.planned_steps", standing->planned_steps),
        MBOPT_ITEM("run.epochs", standing->epochs),
        MBOPT_ITEM("run.ending", standing->ending),
        MBOPT_ITEM("run.finished", standing->finished),
        MBOPT_NO_MORE_ITEMS,
    };
    return move(stash, items);
}

/* The model shows other weights than the latest if it goes back to the best, and fewer digits of an
 * intercept that has taken in the targets' offset. */
static mbopt_status move_record(mbopt_stash_move *move, mbopt_stash *stash, mbopt_record *record,
                                float *weights)
{
    const mbopt_run *run = record->run;
    const int64_t size = mbopt_weight_count(run->problem);
    const bool watches = mbopt_stops_early(run->options);
    const bool walks = run->plan->ending != MBOPT_ENDS_IN_STEPS;
    mbopt_summary *summary = record->summary, *best = &record->best;
    double figures[] = {best->epochs, best->validation.loss, best->validation.accuracy,
                        best->validation.rmse};
    const mbopt_item items[] = {
        MBOPT_ITEM("run.start", record->start),
        MBOPT_ITEM("run.converged", summary->converged),
        MBOPT_ITEMS("run.weights", weights,
                    watches || run->problem->target_offset != 0.0f ? size : 0),
        MBOPT_ITEMS("best.weights", record->best_weights, watches ? size : 0),
        MBOPT_ITEMS("best.figures", figures, watches ? 4 : 0),
        MBOPT_ITEMS("best.steps", &best->steps, watches),
        MBOPT_ITEMS("best.averaged", &best->averaged, watches),
        MBOPT_ITEMS("best.checks_since", &record->checks_since_best, watches),
        MBOPT_ITEMS("best.watched_steps", &record->watched_steps, watches),
        MBOPT_ITEMS("best.stopped_early", &summary->stopped_early, watches),
        MBOPT_ITEMS("walk.begun", &record->walks, walks),
        MBOPT_ITEMS("walk.passes", &record->walked.passes, walks),
        MBOPT_ITEMS("walk.first_epochs", &record->walked.first_epochs, walks),
        MBOPT_ITEMS("walk.smoothing", &record->walked.smoothing, walks),
        MBOPT_ITEMS("walk.rate", &record->walked.rate, walks),
        MBOPT_ITEMS("walk.gap", &summary->gap, walks),
        MBOPT_NO_MORE_ITEMS,
    };
    const mbopt_status status = move(stash, items);
    best->epochs = figures[0];
    best->validation = (mbopt_validation){figures[1], figures[2], figures[3]};
    return status;
}

/* Stands for the device, the threads and the storage. */
static int64_t place_of(const mbopt_run *run)
{
    const char *detail = run->session->detail;
    return (int64_t)crc32_z(0, (const Bytef *)detail, strlen(detail));
}

static mbopt_status resume_record(mbopt_record *record, float *weights)
{
    const mbopt_run *run = record->run;
    const mbopt_keeper *keeper = run->keeper;
    mbopt_summary *summary = record->summary;
    mbopt_status status =
        mbopt_stops_early(run->options) ? mbopt_record_hold_best(record) : MBOPT_OK;
    if (!status)
        status = move_record(mbopt_stash_get, keeper->resumed, record, weights);
    int64_t place = place_of(run);
    if (!status && !keeper->standing.finished)
        status =
            mbopt_stash_get(keeper->resumed, (mbopt_item[]){MBOPT_ITEM("run.place", place), {0}});
    if (status)
        return status;
    if (record->walked.passes < 0 || record->walked.passes > INT64_MAX / 2)
        return mbopt_stash_refuse("walk.passes");
    if (record->checks_since_best < 0 || record->checks_since_best > INT64_MAX / 2)
        return mbopt_stash_refuse("best.checks_since");
    if (place != place_of(run))
        mbopt_remark(run->options, "the run was on other hardware, threads or storage, so it will "
                                   "match an unbroken one only up to rounding");
    record->recorded_steps = summary->steps = summary->kept_steps = keeper->standing.steps;
    summary->epochs = summary->kept_epochs = keeper->standing.epochs;
    summary->objective = record->best.objective = NAN;
    summary->validation = MBOPT_NOT_VALIDATED;
    summary->converged &= !keeper->has_new_length;
    return MBOPT_OK;
}

static double interval(const mbopt_options *options)
{
    if (options->checkpoint_every > 0.0)
        return options->checkpoint_every;
    return options->checkpoint_unit == MBOPT_UNIT_SECONDS ? DEFAULT_SECONDS : 1.0;
}

static double position(const mbopt_record *record)
{
    const mbopt_unit unit = record->run->options->checkpoint_unit;
    return unit == MBOPT_UNIT_STEPS    ? (double)record->summary->steps
           : unit == MBOPT_UNIT_EPOCHS ? record->summary->epochs
                                       : mbopt_now();
}

/* Seconds count from the end of one checkpoint, so that a slow disk cannot take all the time. */
static void plan_next(const mbopt_record *record)
{
    const mbopt_options *options = record->run->options;
    const double every = interval(options), now = position(record);
    record->run->keeper->due = options->checkpoint_unit == MBOPT_UNIT_SECONDS
                                   ? now + every
                                   : (floor(now / every) + 1.0) * every;
}

mbopt_status mbopt_checkpoint_begin(mbopt_record *record, float *weights)
{
    const mbopt_keeper *keeper = record->run->keeper;
    if (!keeper)
        return MBOPT_OK;
    const mbopt_status status = keeper->resumed ? resume_record(record, weights) : MBOPT_OK;
    plan_next(record);
    return status;
}

static bool takes_checkpoints(const mbopt_run *run)
{
    return run->keeper && run->options->on_checkpoint;
}

int64_t mbopt_checkpoint_next(const mbopt_record *record)
{
    const mbopt_run *run = record->run;
    const int64_t steps = record->summary->steps;
    if (!takes_checkpoints(run) || run->options->checkpoint_unit == MBOPT_UNIT_SECONDS)
        return INT64_MAX;
    if (run->options->checkpoint_unit == MBOPT_UNIT_EPOCHS)
        return mbopt_next_epoch_end(&run->plan->method.sampler, steps);
    return mbopt_max(steps + 1, (int64_t)ceil(fmin(run->keeper->due, 0x1p62)));
}

bool mbopt_checkpoint_is_due(const mbopt_record *record)
{
    return takes_checkpoints(record->run) && mbopt_record_goes_on(record) &&
           position(record) >= record->run->keeper->due;
}

/* A finished model does not say where it was made, so that the same state gives the same bytes. */
static mbopt_status put_record(mbopt_record *record, const float *weights, bool finished)
{
    const mbopt_run *run = record->run;
    mbopt_stash *stash = &run->keeper->model->stash;
    mbopt_standing standing = {record->summary->steps, run->plan->method.timetable.planned_steps,
                               record->summary->epochs, run->plan->ending, finished};
    int64_t place = place_of(run);
    mbopt_status status =
        mbopt_origin_move(mbopt_stash_put, stash, &run->keeper->origin, &standing);
    if (!status)
        status = move_record(mbopt_stash_put, stash, record, (float *)weights);
    if (!status && !finished)
        status = mbopt_stash_put(stash, (mbopt_item[]){MBOPT_ITEM("run.place", place), {0}});
    return status;
}

/* The loops go on working in the model's `trained`, so the caller sees a model with its own. */
mbopt_status mbopt_checkpoint_take(mbopt_record *record, const float *weights)
{
    const mbopt_run *run = record->run;
    const size_t bytes = mbopt_weight_count(run->problem) * sizeof *weights;
    mbopt_status status = put_record(record, weights, false);
    mbopt_model shown = *run->keeper->model;
    shown.trained = malloc(bytes);
    if (!status && !shown.trained)
        status = mbopt_fail(MBOPT_ERR_MEMORY, "no memory for a checkpoint");
    if (!status) {
        memcpy(shown.trained, record->checks_since_best ? record->best_weights : weights, bytes);
        mbopt_model_complete(&shown, run->problem);
        run->options->on_checkpoint(&shown, run->options->context);
    }
    free(shown.trained);
    mbopt_stash_clear(&run->keeper->model->stash);
    plan_next(record);
    return status;
}

mbopt_status mbopt_checkpoint_end(mbopt_record *record, const float *weights)
{
    return record->run->keeper ? put_record(record, weights, !record->summary->stopped) : MBOPT_OK;
}

void mbopt_model_complete(mbopt_model *model, const mbopt_problem *problem)
{
    model->steps += model->summary.steps;
    model->trained[model->features] += problem->target_offset;
    mbopt_model_unscale(model);
    for (int64_t j = 0; j < model->outputs * model->features; j++)
        model->summary.nonzero_weights += model->weights[j] != 0.0f;
}
