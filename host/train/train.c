/* mbopt_train(): turns data and options into a problem, runs it, and packs up the model. */
#include <inttypes.h>
#include <stdio.h>
#include <zlib.h>

#include "core/clock.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/options.h"
#include "math/loss.h"
#include "model/model.h"
#include "train/devices.h"
#include "train/loop.h"
#include "train/problem.h"
#include "train/scaling.h"
#include "train/unused.h"

/* The weights, their state and gradients, the model's copies and its file, at their peak. */
enum { BYTES_PER_WEIGHT = 48 };

/* Memory is promised lazily, so a model that cannot fit would be killed later, not refused. */
static mbopt_status check_size(const mbopt_data *data, int outputs)
{
    const double bytes = (double)(data->rows.features + 1) * (outputs + 1) * BYTES_PER_WEIGHT;
    const double limit = (double)mbopt_memory_limit();
    if (bytes <= limit)
        return MBOPT_OK;
    return mbopt_fail(MBOPT_ERR_MEMORY,
                      "%s: training %d x %" PRId64 " weights takes %.1f GB, and there are %.1f GB",
                      data->name, outputs, data->rows.features, bytes / 1e9, limit / 1e9);
}

static mbopt_status create_model(const mbopt_data *data, const mbopt_options *options,
                                 mbopt_model **model)
{
    mbopt_classes classes = {0};
    mbopt_status status = MBOPT_OK;
    if (mbopt_loss_classifies(options->loss))
        status = mbopt_classes_find(data, options, &classes);
    const int outputs = (int)mbopt_outputs_for(classes.count);
    const mbopt_optimizer rule = mbopt_plan_rule(options);
    if (!status)
        status = check_size(data, outputs);
    if (!status)
        status = mbopt_model_create(data->rows.features, outputs, mbopt_rule_has_velocity(rule),
                                    mbopt_rule_has_squares(rule), model);
    if (status) {
        mbopt_classes_free(&classes);
        return status;
    }
    (*model)->classes = classes;
    (*model)->index_base = data->index_base;
    (*model)->rows = data->rows.count;
    return MBOPT_OK;
}

/* Every target, and the values of up to 64 evenly spaced rows: a pass over all of them would cost
 * more than an epoch. It does not depend on how the values are stored. */
static uint32_t fingerprint(const mbopt_problem *problem)
{
    enum { SAMPLE_ROWS = 64, PIECE = 256 };
    const mbopt_rows *rows = &problem->rows;
    uLong sum = crc32_z(0, (const Bytef *)problem->targets, rows->count * sizeof(float));
    for (int64_t i = 0; i < rows->count; i += mbopt_ceil_div(rows->count, SAMPLE_ROWS))
        for (int64_t first = 0; first < rows->features; first += PIECE) {
            float values[PIECE];
            const int64_t count = mbopt_min(PIECE, rows->features - first);
            for (int64_t j = 0; j < count; j++)
                values[j] = mbopt_row_value(rows, i, first + j) + 0.0f; /* -0 becomes 0 */
            sum = crc32_z(sum, (const Bytef *)values, count * sizeof(float));
        }
    return (uint32_t)sum;
}

static void describe_run(const mbopt_run *run, mbopt_model *model)
{
    mbopt_summary *summary = &model->summary;
    snprintf(model->detail, sizeof model->detail, "%s", run->session->detail);
    summary->device = run->backend->device;
    summary->engine = run->session->engine;
    summary->detail = model->detail;
    summary->optimizer = mbopt_option_choice("optimizer", run->options->optimizer);
    summary->schedule = mbopt_option_choice("schedule", run->options->schedule);
    summary->lr = run->options->lr;
    summary->batch_size = run->plan->method.sampler.batch_size;
    model->options = *run->options;
    model->options.on_progress = NULL;
    model->options.on_remark = NULL;
    model->options.context = NULL;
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

static mbopt_status fit(const mbopt_problem *problem, mbopt_options *options, double began,
                        mbopt_model *model)
{
    const bool derives_rate = options->lr == MBOPT_AUTO;
    mbopt_remark_on_unused(options);
    mbopt_plan plan;
    mbopt_run run = {.problem = problem, .plan = &plan, .options = options};
    mbopt_status status = mbopt_plan_make(problem, options, &plan);
    if (!status)
        status = mbopt_device_open(problem, &plan.method, options, &run.backend, &run.session);
    if (status)
        return status;
    describe_run(&run, model);
    mbopt_summary *summary = &model->summary;
    if (derives_rate)
        mbopt_remark(options, "chose %s at a rate of %.3g, schedule %s, batch size %" PRId64,
                     summary->optimizer, summary->lr, summary->schedule, summary->batch_size);
    summary->prepare_seconds = mbopt_now() - began - plan.rate_seconds;

    const mbopt_state state = {model->trained, model->velocity, model->squares};
    status = mbopt_run_to_end(&run, &state, summary);
    run.backend->close(run.session);
    model->steps = summary->steps;
    mbopt_model_unscale(model);
    if (!status)
        remark_on_offsets(options, model);
    return status;
}

mbopt_status mbopt_train(const mbopt_data *data, const mbopt_options *given, mbopt_model **model)
{
    if (model)
        *model = NULL;
    if (!data || !model)
        return mbopt_fail(MBOPT_ERR_USAGE, "mbopt_train needs data, and a place for the model");
    const double began = mbopt_now();
    mbopt_options options;
    mbopt_model *made = NULL;
    mbopt_status status = mbopt_options_import(given, &options);
    if (!status)
        status = create_model(data, &options, &made);
    if (status)
        return status;

    const size_t target_bytes = data->rows.count * sizeof(float);
    float *targets = mbopt_pages_alloc(target_bytes);
    status = targets ? mbopt_targets_fill(data, &made->classes, targets)
                     : mbopt_fail(MBOPT_ERR_MEMORY, "%s: no memory for the labels", data->name);
    if (!status)
        status = mbopt_scaling_find(data, &options, made->shift, made->scale);
    if (!status) {
        const mbopt_problem problem = mbopt_model_problem(made, &options, data->rows, targets);
        made->fingerprint = fingerprint(&problem);
        status = fit(&problem, &options, began, made);
    }
    mbopt_pages_free(targets, target_bytes);
    if (status)
        mbopt_model_free(made);
    else
        *model = made;
    return status;
}
