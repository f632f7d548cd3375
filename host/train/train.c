/* mbopt_train() and its kin: plan one run, take it to its end, and pack up the model. */
#include <inttypes.h>
#include <stdio.h>

#include "core/clock.h"
#include "core/error.h"
#include "core/options.h"
#include "train/devices.h"
#include "train/loop.h"
#include "train/prepare.h"
#include "train/resume.h"
#include "train/share.h"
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
    summary->rows = mbopt_all_rows(run->problem);
    summary->validation_rows = run->validator->all_rows;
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

/* `earlier` is NULL, a model to train further, or the checkpoint that the keeper resumes. */
static mbopt_status make_plan(const mbopt_model *earlier, const mbopt_data *data,
                              const mbopt_problem *problem, const mbopt_keeper *keeper,
                              mbopt_options *options, mbopt_plan *plan)
{
    mbopt_model *model = keeper->model;
    const bool warm = keeper->origin.warm;
    mbopt_status status =
        warm && !keeper->resumed ? mbopt_warm_start(earlier, options, model) : MBOPT_OK;
    if (!status)
        status = mbopt_plan_make(problem, options, warm, plan);
    if (!status && keeper->resumed)
        status = mbopt_resume_plan(earlier, keeper, plan, options);
    else if (!status && earlier && plan->derives_rate)
        status = mbopt_temper_rate(earlier, data, problem, options);
    if (!status)
        status = mbopt_agree_on_start(options->ranks, model);
    if (status)
        return status;
    plan->tuning.lr = (float)options->lr;
    plan->method.timetable.earlier_steps = model->steps;
    plan->method.sampler.seed += model->steps; /* or the same data would come in the same order */
    return MBOPT_OK;
}

static mbopt_status fit(mbopt_run *run, double began)
{
    const mbopt_problem *problem = run->problem;
    const mbopt_options *options = run->options;
    const mbopt_plan *plan = run->plan;
    mbopt_model *model = run->keeper->model;
    const mbopt_cohort alone = mbopt_single_run(plan);
    mbopt_workload workload = {0};
    mbopt_workload_add(&workload, problem, &alone, plan->method.timetable.planned_steps, options);
    mbopt_workload_add_passes(&workload, problem, plan->most_passes, options);
    mbopt_status status = mbopt_device_open(problem, &workload, &alone, options, &run->session);
    if (status)
        return status;
    describe_run(run, model);
    mbopt_summary *summary = &model->summary;
    remark_on_choice(run, summary);
    summary->prepare_seconds = mbopt_now() - began - plan->rate_seconds;

    const mbopt_state state = {model->trained, model->velocity, model->squares};
    /* The ranks close together, since closing NCCL can wait for all of them. */
    status = mbopt_ranks_settle(problem->ranks, mbopt_run_to_end(run, &state, summary));
    run->session->backend->close(run->session);
    mbopt_model_complete(model, problem);
    if (!status)
        remark_on_offsets(options, model);
    return status;
}

static mbopt_status train(const mbopt_model *earlier, const mbopt_data *data,
                          mbopt_options *options, mbopt_keeper *keeper, mbopt_model **model)
{
    const double began = mbopt_now();
    mbopt_origin *origin = &keeper->origin;
    const mbopt_origin first = *origin;
    mbopt_prepared prepared = {0};
    mbopt_plan plan;
    mbopt_status status = mbopt_agree_on_options(options);
    if (!status)
        status = mbopt_prepare(data, options, earlier, origin->recentres, &prepared);
    keeper->model = prepared.model;
    if (!status)
        status = mbopt_origin_survey(data, options, &prepared, origin);
    if (!status && keeper->resumed)
        status = mbopt_resume_check_data(data, origin, &first);
    if (!status) {
        prepared.model->fingerprint = mbopt_fingerprint_digest(&origin->data);
        mbopt_model_keep_request(prepared.model, options);
        mbopt_remark_on_unused(options, &options->optimizer, 1);
        status = make_plan(earlier, data, &prepared.problem, keeper, options, &plan);
    }
    mbopt_run run = {
        &prepared.problem, &plan, options, .warm = origin->warm, .validator = &prepared.validator,
        .keeper = keeper};
    if (!status)
        status = fit(&run, began);
    if (!status) {
        *model = prepared.model;
        prepared.model = NULL;
    }
    mbopt_prepared_free(&prepared);
    return status;
}

static mbopt_status start(const mbopt_model *earlier, const mbopt_data *data,
                          mbopt_options *options, mbopt_model **model)
{
    const bool warm = earlier || options->initial_weights || options->initial_intercept;
    const bool recentres =
        !warm && !options->no_intercept && mbopt_plan_ending(options) == MBOPT_ENDS_IN_QUASI_NEWTON;
    mbopt_keeper keeper = {.origin = {.warm = warm, .recentres = recentres}};
    return train(earlier, data, options, &keeper, model);
}

/* No rank keeps a model unless all do. */
static mbopt_status conclude(const mbopt_options *given, mbopt_status own, mbopt_model **model)
{
    const mbopt_status status = mbopt_ranks_agree(mbopt_options_ranks(given), own);
    if (status && model) {
        mbopt_model_free(*model);
        *model = NULL;
    }
    return status;
}

mbopt_status mbopt_train(const mbopt_data *data, const mbopt_options *given, mbopt_model **model)
{
    if (model)
        *model = NULL;
    if (!data || !model)
        return conclude(
            given, mbopt_fail(MBOPT_ERR_USAGE, "mbopt_train needs data, and a place for the model"),
            NULL);
    mbopt_options options;
    const mbopt_status status = mbopt_options_import(given, &options);
    return conclude(given, status ? status : start(NULL, data, &options, model), model);
}

mbopt_status mbopt_train_more(const mbopt_model *model, const mbopt_data *data,
                              const mbopt_options *given, mbopt_model **next)
{
    if (next)
        *next = NULL;
    if (!model || !data || !next)
        return conclude(
            given,
            mbopt_fail(MBOPT_ERR_USAGE,
                       "mbopt_train_more needs a model, data, and a place for the next model"),
            NULL);
    mbopt_options options;
    mbopt_status status = mbopt_model_check_data(model, data->name, data);
    if (!status)
        status = mbopt_options_to_go_on(model, given, &options);
    return conclude(given, status ? status : start(model, data, &options, next), next);
}

mbopt_status mbopt_resume(const mbopt_model *checkpoint, const mbopt_data *data,
                          const mbopt_options *given, mbopt_model **model)
{
    if (model)
        *model = NULL;
    if (!checkpoint || !data || !model)
        return conclude(
            given,
            mbopt_fail(MBOPT_ERR_USAGE,
                       "mbopt_resume needs a checkpoint, data, and a place for the model"),
            NULL);
    mbopt_options options;
    mbopt_keeper keeper;
    const mbopt_status status = mbopt_resume_open(checkpoint, data, given, &options, &keeper);
    return conclude(given, status ? status : train(checkpoint, data, &options, &keeper, model),
                    model);
}
