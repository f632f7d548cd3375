/* mbopt_train() and mbopt_train_more(): plan one run, take it to its end, and pack up the model. */
#include <inttypes.h>
#include <stdio.h>

#include "core/clock.h"
#include "core/error.h"
#include "core/options.h"
#include "train/devices.h"
#include "train/loop.h"
#include "train/prepare.h"
#include "train/unused.h"
#include "train/warm.h"

static void describe_run(const mbopt_run *run, mbopt_model *model)
{
    mbopt_summary *summary = &model->summary;
    snprintf(model->detail, sizeof model->detail, "%s", run->session->detail);
    summary->device = run->session->backend->device;
    summary->engine = run->session->engine;
    summary->detail = model->detail;
    summary->optimizer = mbopt_option_choice("optimizer", run->options->optimizer);
    summary->schedule = mbopt_option_choice("schedule", run->options->schedule);
    static const char *const finishes[] = {NULL, "l-bfgs", "line-search"};
    summary->finish = finishes[run->plan->ending];
    summary->mini_batch_steps = summary->finish ? run->plan->method.timetable.planned_steps : 0;
    summary->lr = run->options->lr;
    summary->batch_size = run->plan->method.sampler.batch_size;
    model->options = *run->options;
    mbopt_options_detach(&model->options);
    model->options.classes = NULL;
    model->options.class_count = 0;
}

static void remark_on_choice(const mbopt_run *run, const mbopt_summary *summary)
{
    const bool finishes = run->plan->ending == MBOPT_ENDS_IN_QUASI_NEWTON;
    if (finishes && summary->mini_batch_steps == 0)
        mbopt_remark(run->options, "chose L-BFGS on full batches");
    else if (run->plan->derives_rate && !run->options->line_search)
        mbopt_remark(run->options,
                     "chose %s at a rate of %.3g, schedule %s, batch size %" PRId64 "%s",
                     summary->optimizer, summary->lr, summary->schedule, summary->batch_size,
                     finishes ? ", and then L-BFGS on full batches" : "");
}

/* In the data's own units, a column far from zero needs an intercept that all but cancels it. */
static void remark_on_offsets(const mbopt_options *options, const mbopt_model *model)
{
    const int64_t width = model->features + 1;
    for (int k = 0; k < model->outputs; k++) {
        double size = 0.0;
        for (int64_t j = 0; j < width; j++)
            size += fabsf(model->trained[k * width + j]);
        if (fabsf(model->intercept[k]) > 1e4 * size) {
            mbopt_remark(
                options,
                "a column lies so far from zero that the saved float32 `intercept` keeps few "
                "digits of a score; mbopt is not affected, but other readers of the model "
                "should use `trained`, `shift` and `scale`");
            return;
        }
    }
}

static mbopt_status fit(const mbopt_model *earlier, const mbopt_data *data,
                        const mbopt_prepared *prepared, mbopt_options *options, double began)
{
    const mbopt_problem *problem = &prepared->problem;
    mbopt_model *model = prepared->model;
    const bool warm = earlier || options->initial_weights || options->initial_intercept;
    const bool derives_rate = options->lr == MBOPT_AUTO;
    mbopt_remark_on_unused(options, &options->optimizer, 1);
    mbopt_plan plan;
    mbopt_run run = {problem, &plan, options, .warm = warm, .validator = &prepared->validator};
    mbopt_status status = warm ? mbopt_warm_start(earlier, options, model) : MBOPT_OK;
    if (!status)
        status = mbopt_plan_make(problem, options, warm, &plan);
    if (!status && earlier && derives_rate)
        status = mbopt_temper_rate(earlier, data, problem, options);
    if (status)
        return status;
    plan.tuning.lr = (float)options->lr;
    plan.method.timetable.earlier_steps = model->steps;
    plan.method.sampler.seed += model->steps; /* or the same data would come in the same order */
    const mbopt_cohort alone = mbopt_single_run(&plan);
    mbopt_workload workload = {0};
    mbopt_workload_add(&workload, problem, &alone, plan.method.timetable.planned_steps, options);
    mbopt_workload_add_passes(&workload, problem, plan.most_passes, options);
    status = mbopt_device_open(problem, &workload, &alone, options, &run.session);
    if (status)
        return status;
    describe_run(&run, model);
    mbopt_summary *summary = &model->summary;
    remark_on_choice(&run, summary);
    summary->prepare_seconds = mbopt_now() - began - plan.rate_seconds;

    const mbopt_state state = {model->trained, model->velocity, model->squares};
    status = mbopt_run_to_end(&run, &state, summary);
    run.session->backend->close(run.session);
    model->steps += summary->steps;
    model->trained[model->features] += problem->target_offset;
    mbopt_model_unscale(model);
    for (int64_t j = 0; j < model->outputs * model->features; j++)
        summary->nonzero_weights += model->weights[j] != 0.0f;
    if (!status)
        remark_on_offsets(options, model);
    return status;
}

static mbopt_status train(const mbopt_model *earlier, const mbopt_data *data,
                          mbopt_options *options, mbopt_model **model)
{
    const double began = mbopt_now();
    mbopt_prepared prepared;
    const bool recentres = !earlier && !options->initial_weights && !options->initial_intercept &&
                           !options->no_intercept &&
                           mbopt_plan_ending(options) == MBOPT_ENDS_IN_QUASI_NEWTON;
    mbopt_status status = mbopt_prepare(data, options, earlier, recentres, &prepared);
    if (!status)
        status = fit(earlier, data, &prepared, options, began);
    if (!status) {
        *model = prepared.model;
        prepared.model = NULL;
    }
    mbopt_prepared_free(&prepared);
    return status;
}

mbopt_status mbopt_train(const mbopt_data *data, const mbopt_options *given, mbopt_model **model)
{
    if (model)
        *model = NULL;
    if (!data || !model)
        return mbopt_fail(MBOPT_ERR_USAGE, "mbopt_train needs data, and a place for the model");
    mbopt_options options;
    const mbopt_status status = mbopt_options_import(given, &options);
    return status ? status : train(NULL, data, &options, model);
}

mbopt_status mbopt_train_more(const mbopt_model *model, const mbopt_data *data,
                              const mbopt_options *given, mbopt_model **next)
{
    if (next)
        *next = NULL;
    if (!model || !data || !next)
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "mbopt_train_more needs a model, data, and a place for the next model");
    mbopt_options options;
    mbopt_status status = mbopt_model_check_data(model, data->name, data);
    if (!status)
        status = mbopt_options_to_go_on(model, given, &options);
    return status ? status : train(model, data, &options, next);
}
