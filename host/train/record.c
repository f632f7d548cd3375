#include "train/record.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/clock.h"
#include "core/error.h"
#include "core/options.h"
#include "train/objective.h"

enum { DEFAULT_PATIENCE = 5 };

mbopt_record mbopt_record_start(const mbopt_run *run, mbopt_summary *summary)
{
    return (mbopt_record){run, summary, .began = mbopt_now() - run->plan->rate_seconds,
                          .watched_steps = -1};
}

static bool goes_by_epochs(const mbopt_options *options)
{
    return options->history || mbopt_stops_early(options);
}

int64_t mbopt_record_next(const mbopt_record *record)
{
    const mbopt_run *run = record->run;
    const int64_t steps = record->recorded_steps;
    if (run->tracer)
        return run->tracer->next_point(steps);
    return goes_by_epochs(run->options) ? mbopt_next_epoch_end(&run->plan->method.sampler, steps)
                                        : INT64_MAX;
}

static mbopt_status need_objective(const mbopt_record *record, const float *weights)
{
    mbopt_summary *summary = record->summary;
    if (!isnan(summary->objective))
        return MBOPT_OK;
    const double began = mbopt_now();
    const mbopt_status status = mbopt_run_objective(record->run, weights, &summary->objective);
    if (record->run->tracer)
        record->run->tracer->seconds += mbopt_now() - began;
    if (status || isfinite(summary->objective) || summary->stopped)
        return status;
    return mbopt_run_diverged(record->run, summary->steps, "the loss overflowed");
}

/* Fails if the objective, which must be known, is too high for a run to end at. */
static mbopt_status check_rise(const mbopt_record *record)
{
    const mbopt_run *run = record->run;
    const double start = record->start, objective = record->summary->objective;
    const double at_zero = run->warm ? mbopt_objective_at_zero(run->problem) : start;
    if (!mbopt_ends_diverged(objective, fmax(start, at_zero)))
        return MBOPT_OK;
    char sign[80];
    snprintf(sign, sizeof sign, "the objective rose from %g to %g", start, objective);
    return mbopt_run_diverged(run, record->summary->steps, sign);
}

mbopt_status mbopt_record_hold_best(mbopt_record *record)
{
    const int64_t size = mbopt_weight_count(record->run->problem);
    if (!record->best_weights)
        record->best_weights = calloc(size, sizeof *record->best_weights);
    return record->best_weights
               ? MBOPT_OK
               : mbopt_fail(MBOPT_ERR_MEMORY, "no memory to keep the best %" PRId64 " weights",
                            size);
}

/* Early stopping's check, of weights that have been validated. */
static mbopt_status watch(mbopt_record *record, const float *weights)
{
    const mbopt_options *options = record->run->options;
    mbopt_summary *summary = record->summary;
    if (!mbopt_stops_early(options) || record->watched_steps == summary->steps)
        return MBOPT_OK;
    record->watched_steps = summary->steps;
    if (record->best_weights && !(summary->validation.loss < record->best.validation.loss)) {
        summary->stopped_early =
            ++record->checks_since_best >=
            (options->patience == MBOPT_AUTO ? DEFAULT_PATIENCE : options->patience);
        return MBOPT_OK;
    }
    const mbopt_status status = mbopt_record_hold_best(record);
    if (status)
        return status;
    memcpy(record->best_weights, weights,
           mbopt_weight_count(record->run->problem) * sizeof *weights);
    record->best = *summary;
    record->checks_since_best = 0;
    return MBOPT_OK;
}

/* Only the end of a run can be, and a longer run would make no check there. So that one is made
 * after the state has been kept. */
static bool is_within_epoch(const mbopt_plan *plan, int64_t steps)
{
    return plan->ending == MBOPT_ENDS_IN_STEPS && steps > 0 &&
           mbopt_next_epoch_end(&plan->method.sampler, steps - 1) != steps;
}

static mbopt_status need_validation(mbopt_record *record, const float *weights)
{
    const mbopt_run *run = record->run;
    mbopt_validation *figures = &record->summary->validation;
    if (!run->options->validation || !isnan(figures->loss))
        return MBOPT_OK;
    const mbopt_status status = mbopt_validate(run->validator, run->options, weights, figures);
    if (status != MBOPT_ERR_DATA)
        return status;
    /* A score that overflows may be the fault of the weights, and not of its row. */
    mbopt_status cause = need_objective(record, weights);
    if (!cause)
        cause = check_rise(record);
    return cause ? cause : status;
}

static mbopt_status report(const mbopt_record *record, bool shows_objective)
{
    const mbopt_options *options = record->run->options;
    mbopt_summary *summary = record->summary;
    const mbopt_progress progress = {
        .steps = summary->steps,
        .planned_steps = record->run->plan->ending == MBOPT_ENDS_IN_STEPS
                             ? record->run->plan->method.timetable.planned_steps
                             : MBOPT_AUTO,
        .epochs = summary->epochs,
        .seconds = summary->train_seconds,
        .objective = shows_objective ? summary->objective : NAN,
        .validation = summary->validation,
    };
    summary->stopped = options->on_progress && !options->on_progress(&progress, options->context);
    return mbopt_ranks_any(record->run->problem->ranks, &summary->stopped);
}

mbopt_status mbopt_record_point(mbopt_record *record, const mbopt_point *point)
{
    const mbopt_options *options = record->run->options;
    mbopt_summary *summary = record->summary;
    summary->steps = summary->kept_steps = point->steps;
    summary->epochs = summary->kept_epochs = point->epochs;
    summary->objective = point->objective;
    summary->validation = MBOPT_NOT_VALIDATED;
    if (point->weights)
        record->recorded_steps = point->steps;
    if (point->steps == 0)
        record->start = point->objective;
    else
        summary->train_seconds = mbopt_now() - record->began;

    const bool draws_curve = options->history || record->run->tracer;
    mbopt_status status = MBOPT_OK;
    if (point->weights && draws_curve)
        status = need_objective(record, point->weights);
    if (point->weights && goes_by_epochs(options) && !status)
        status = need_validation(record, point->weights);
    if (point->weights && !is_within_epoch(record->run->plan, point->steps) && !status)
        status = watch(record, point->weights);
    if (status)
        return status;
    /* A curve has the points of record, and no objective that a loop took between them. */
    return report(record, point->weights || !draws_curve);
}

bool mbopt_record_goes_on(const mbopt_record *record)
{
    const mbopt_summary *summary = record->summary;
    return !summary->converged && !summary->stopped && !summary->stopped_early;
}

static void go_back_to_best(const mbopt_record *record, float *weights)
{
    mbopt_summary *summary = record->summary;
    const mbopt_summary *best = &record->best;
    memcpy(weights, record->best_weights,
           mbopt_weight_count(record->run->problem) * sizeof *weights);
    summary->kept_steps = best->steps;
    summary->kept_epochs = best->epochs;
    summary->averaged = best->averaged;
    summary->objective = best->objective;
    summary->validation = best->validation;
    summary->converged = false; /* whatever later weights did */
    summary->gap = NAN;
}

static void remark_on_end(const mbopt_record *record)
{
    const mbopt_run *run = record->run;
    const mbopt_summary *summary = record->summary;
    if (summary->objective > record->start * (1.0 + 1e-5))
        mbopt_remark(run->options,
                     "the objective ended at %g, above its start of %g; try a smaller --lr",
                     summary->objective, record->start);
    if (record->checks_since_best > 0)
        mbopt_remark(run->options,
                     "%s after %.4g epochs, and kept the weights of epoch %.4g, where the "
                     "validation loss was lowest%s",
                     summary->stopped_early ? "stopped early" : "ended", summary->epochs,
                     summary->kept_epochs,
                     summary->kept_steps
                         ? ""
                         : "; no training helped, so try a smaller --lr or a larger --l2");
    else if (run->plan->stops_at_tol && !summary->converged && summary->gap < 1.0)
        mbopt_remark(run->options,
                     "stopped after %.4g epochs, and may be short of --tol %g: the gap to the "
                     "optimum is at most %.2g",
                     summary->epochs, run->options->tol, summary->gap);
    else if (run->plan->stops_at_tol && !summary->converged)
        mbopt_remark(run->options, "stopped after %.4g epochs, and may be short of --tol %g",
                     summary->epochs, run->options->tol);
}

/* A run that has diverged is a failure, even if it has some earlier weights to keep. */
static mbopt_status conclude(mbopt_record *record, float *weights)
{
    const bool judged = !record->summary->stopped;
    mbopt_status status = need_objective(record, weights);
    if (!status && judged)
        status = check_rise(record);
    if (!status)
        status = need_validation(record, weights);
    if (!status)
        status = watch(record, weights);
    if (!status && record->checks_since_best > 0) {
        go_back_to_best(record, weights);
        status = need_objective(record, weights);
    }
    if (!status && judged)
        remark_on_end(record);
    return status;
}

mbopt_status mbopt_record_end(mbopt_record *record, mbopt_status status, float *weights)
{
    if (!status)
        status = conclude(record, weights);
    free(record->best_weights);
    return status;
}
