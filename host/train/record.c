#include "train/record.h"

#include <stdio.h>

#include "core/clock.h"
#include "core/error.h"
#include "train/objective.h"

mbopt_record mbopt_record_start(const mbopt_run *run, mbopt_summary *summary)
{
    return (mbopt_record){run, summary, mbopt_now() - run->plan->rate_seconds, NAN};
}

int64_t mbopt_record_next(const mbopt_record *record, int64_t steps)
{
    const mbopt_run *run = record->run;
    return run->options->history ? mbopt_next_epoch_end(&run->plan->method.sampler, steps)
                                 : INT64_MAX;
}

static mbopt_status need_objective(const mbopt_record *record, const float *weights)
{
    mbopt_summary *summary = record->summary;
    if (!isnan(summary->objective))
        return MBOPT_OK;
    const mbopt_status status = mbopt_run_objective(record->run, weights, &summary->objective);
    if (status || isfinite(summary->objective) || summary->stopped)
        return status;
    return mbopt_run_diverged(record->run, summary->steps, "the loss overflowed");
}

/* A history has the points of record, and no objective that a loop took between them. */
static void report(const mbopt_record *record, const mbopt_point *point)
{
    const mbopt_options *options = record->run->options;
    mbopt_summary *summary = record->summary;
    const mbopt_progress progress = {
        .steps = summary->steps,
        .planned_steps = record->run->plan->method.timetable.planned_steps,
        .epochs = summary->epochs,
        .seconds = summary->train_seconds,
        .objective = point->weights || !options->history ? summary->objective : NAN,
    };
    summary->stopped = options->on_progress && !options->on_progress(&progress, options->context);
}

mbopt_status mbopt_record_point(mbopt_record *record, const mbopt_point *point)
{
    mbopt_summary *summary = record->summary;
    summary->steps = point->steps;
    summary->epochs = point->epochs;
    summary->objective = point->objective;
    if (point->steps == 0)
        record->start = point->objective;
    else
        summary->train_seconds = mbopt_now() - record->began;
    const mbopt_status status = point->weights && record->run->options->history
                                    ? need_objective(record, point->weights)
                                    : MBOPT_OK;
    if (!status)
        report(record, point);
    return status;
}

bool mbopt_record_goes_on(const mbopt_record *record)
{
    return !record->summary->converged && !record->summary->stopped;
}

static mbopt_status judge(const mbopt_record *record)
{
    const mbopt_run *run = record->run;
    const mbopt_summary *summary = record->summary;
    const double start = record->start;
    const double at_zero = run->warm ? mbopt_objective_at_zero(run->problem) : start;
    if (mbopt_ends_diverged(summary->objective, fmax(start, at_zero))) {
        char sign[80];
        snprintf(sign, sizeof sign, "the objective rose from %g to %g", start, summary->objective);
        return mbopt_run_diverged(run, summary->steps, sign);
    }
    if (summary->objective > start * (1.0 + 1e-5))
        mbopt_remark(run->options,
                     "the objective ended at %g, above its start of %g; try a smaller --lr",
                     summary->objective, start);
    if (run->plan->stops_at_tol && !summary->converged)
        mbopt_remark(run->options, "stopped after %.4g epochs, and may be short of --tol %g",
                     summary->epochs, run->options->tol);
    return MBOPT_OK;
}

mbopt_status mbopt_record_end(mbopt_record *record, mbopt_status status, float *weights)
{
    if (!status)
        status = need_objective(record, weights);
    return status || record->summary->stopped ? status : judge(record);
}
