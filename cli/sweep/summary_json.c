#include "sweep/summary_json.h"

#include <math.h>
#include <stdlib.h>

#include "json.h"
#include "sweep/penalties.h"
#include "sweep/ready_command.h"
#include "validation.h"

static json_t *figure(double value)
{
    return is_known(value) ? json_real(value) : json_null();
}

static json_t *count_or_null(int64_t count)
{
    return count < 0 ? json_null() : json_integer(count);
}

static json_t *spread_json(const mbopt_spread *spread)
{
    return json_pack("{so so so}", "least", figure(spread->least), "median", figure(spread->median),
                     "most", figure(spread->most));
}

static json_t *command_json(const command_arguments *arguments, const mbopt_options *options)
{
    if (!options)
        return json_null();
    char *command = ready_command(arguments, options);
    json_t *text = json_string(command);
    free(command);
    return text;
}

/* clang-format off */
static json_t *batch_json(const mbopt_sweep_batch *batch)
{
    static const mbopt_sweep_rate none = {.lr = NAN, .objective = NAN,
        .steps_to_target = {NAN, NAN, NAN}, .epochs_to_target = {NAN, NAN, NAN}};
    const mbopt_sweep_rate *best = batch->best ? batch->best : &none;
    return json_pack(
        "{sI sb sb so sb si so so so so}",
        "batch_size", (json_int_t)batch->batch_size,
        "full", batch->full,
        "drop_last", batch->drop_last,
        "lr", figure(best->lr),
        "best_at_edge", batch->best_at_edge,
        "arrived", best->arrived,
        "objective", figure(best->objective),
        "steps_to_target", spread_json(&best->steps_to_target),
        "epochs_to_target", spread_json(&best->epochs_to_target),
        "seconds_to_target", spread_json(&batch->seconds_to_target));
}

static json_t *noise_json(const mbopt_sweep_series *series)
{
    const mbopt_curve *curve = series->noise_curve;
    json_t *points = json_array();
    for (int i = 0; curve && i < curve->count; i++)
        json_append(&points, json_pack(
            "{sI so so so}",
            "step", (json_int_t)curve->steps[i],
            "epoch", figure(curve->epochs[i]),
            "objective", figure(curve->objectives[i]),
            "noise_scale", figure(series->noise_scales[i])));
    return points;
}

static json_t *recommended_json(const command_arguments *arguments,
                                const mbopt_sweep_series *series)
{
    if (!series->recommended)
        return json_null();
    return json_pack(
        "{sI so so so}",
        "batch_size", (json_int_t)series->fastest->batch_size,
        "lr", figure(series->fastest->best->lr),
        "steps", count_or_null(series->recommended->steps),
        "command", command_json(arguments, series->recommended));
}

static json_t *choice_json(const command_arguments *arguments, const mbopt_sweep_series *series)
{
    if (!series || !series->validated.rate)
        return json_null();
    const mbopt_sweep_choice *choice = &series->validated;
    return with_validation(json_pack(
        "{so ss ss sI so so}",
        "l2", figure(series->l2),
        "optimizer", series->optimizer,
        "sampling", series->sampling,
        "batch_size", (json_int_t)choice->batch->batch_size,
        "lr", figure(choice->rate->lr),
        "command", command_json(arguments, choice->options)),
        arguments->options.loss, choice->rate->validation);
}

static json_t *series_json(const command_arguments *arguments, const mbopt_sweep_series *series)
{
    json_t *batches = json_array();
    for (int i = 0; i < series->batch_count; i++)
        json_append(&batches, batch_json(series->batches[i]));
    return json_pack(
        "{ss ss so so so so so so so so so so so so so}",
        "optimizer", series->optimizer,
        "sampling", series->sampling,
        "l2", figure(series->l2),
        "target", figure(series->target),
        "lowest", figure(series->lowest),
        "critical_batch_size", figure(series->critical_batch),
        "critical_batch_size_low", figure(series->critical_low),
        "critical_batch_size_high", figure(series->critical_high),
        "fewest_steps", figure(series->fewest_steps),
        "no_fit", json_text_or_null(series->no_fit),
        "recommended", recommended_json(arguments, series),
        "no_recommendation", json_text_or_null(series->no_recommendation),
        "validated", choice_json(arguments, series),
        "batches", batches,
        "noise_scale", noise_json(series));
}

int print_sweep_json(const sweep_findings *findings)
{
    const mbopt_sweep_result *result = findings->result;
    const mbopt_sweep_series *leader = leader_of_best_penalty(result);
    json_t *series = json_array(), *worker_runs = json_array();
    for (int i = 0; i < result->workers; i++)
        json_append(&worker_runs, json_integer(result->worker_runs[i]));
    for (int i = 0; i < result->series_count; i++)
        json_append(&series, series_json(findings->arguments, result->series[i]));
    return json_print(json_pack(
        "{so so so sb sI sI sI ss so sI sI sI sb si so sf sf sf so}",
        "command", command_json(findings->arguments, leader ? leader->recommended : NULL),
        "target", figure(leader ? leader->target : NAN),
        "validated", choice_json(findings->arguments, result->validated),
        "penalty_at_edge", result->penalty_at_edge,
        "rows", (json_int_t)findings->rows,
        "validation_rows", (json_int_t)findings->validation_rows,
        "features", (json_int_t)findings->features,
        "device", result->device,
        "detail", json_text_or_null(result->detail),
        "runs", (json_int_t)result->runs,
        "diverged", (json_int_t)count_diverged(result),
        "unfinished_runs", (json_int_t)result->unfinished_runs,
        "stopped", result->stopped,
        "waves", result->waves,
        "worker_runs", worker_runs,
        "load_seconds", findings->load_seconds,
        "train_seconds", result->train_seconds,
        "evaluation_seconds", result->evaluation_seconds,
        "series", series));
}
/* clang-format on */
