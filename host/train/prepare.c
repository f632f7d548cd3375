#include "train/prepare.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "math/loss.h"
#include "train/fingerprint.h"
#include "train/objective.h"
#include "train/plan.h"
#include "train/problem.h"
#include "train/read_ahead.h"
#include "train/scaling.h"
#include "train/share.h"
#include "train/weighting.h"

/* Memory is promised lazily, so a model that cannot fit would be killed later, not refused. At the
 * peak there are the weights and their state, the model's copies and its file, and gradients.
 * Sparse rows need a scaled copy, and pad each feature's outputs. */
static mbopt_status check_size(const mbopt_data *data, const mbopt_options *options, int outputs)
{
    const mbopt_optimizer rule = mbopt_plan_rule(options->optimizer);
    const int finishing =
        mbopt_plan_ending(options) == MBOPT_ENDS_IN_STEPS ? 0 : 8 + 2 * MBOPT_FEWEST_PAIRS;
    const mbopt_rows *rows = &data->rows;
    const int arrays = 4 + mbopt_rule_has_velocity(rule) + mbopt_rule_has_squares(rule);
    const int64_t padded =
        rows->starts && outputs > 1 ? mbopt_round_up(outputs, outputs > 8 ? 16 : 4) : outputs;
    const double bytes =
        (double)(rows->features + 1) *
        (double)(48 + 4 * (arrays * (outputs + padded) + (int64_t)finishing * outputs));
    const double held = rows->is_mapped ? 0.0
                        : rows->starts  ? 12.0 * (double)mbopt_entry_count(rows)
                                        : (double)data->owned.values.bytes;
    const double room = fmax((double)mbopt_memory_limit() - held, 0.0);
    if (bytes <= room)
        return MBOPT_OK;
    char cause[80] = "";
    if (data->widest_line)
        snprintf(cause, sizeof cause, "; line %" PRId64 " has the index %" PRId64,
                 data->widest_line, rows->features - 1 + data->index_base);
    return mbopt_fail(MBOPT_ERR_MEMORY,
                      "%s: training %d x %" PRId64
                      " weights takes %.1f GB, and there are %.1f GB%s",
                      data->name, outputs, rows->features, bytes / 1e9, room / 1e9, cause);
}

static mbopt_status create_model(const mbopt_data *data, const mbopt_options *options,
                                 const mbopt_model *earlier, mbopt_model **model)
{
    mbopt_classes classes = {0};
    mbopt_status status = MBOPT_OK;
    if (earlier)
        status = mbopt_classes_copy(&earlier->classes, &classes);
    else if (mbopt_loss_classifies(options->loss))
        status = mbopt_classes_find(data, options, &classes);
    const int outputs = (int)mbopt_outputs_for(classes.count);
    const mbopt_optimizer rule = mbopt_plan_rule(options->optimizer);
    if (!status)
        status = check_size(data, options, outputs);
    if (!status)
        status = mbopt_model_create(data->rows.features, outputs, mbopt_rule_has_velocity(rule),
                                    mbopt_rule_has_squares(rule), model);
    if (status) {
        mbopt_classes_free(&classes);
        return status;
    }
    (*model)->classes = classes;
    (*model)->index_base = earlier ? earlier->index_base : data->index_base;
    (*model)->recipe = mbopt_recipe_share(earlier ? earlier->recipe : data->recipe);

    return MBOPT_OK;
}

static mbopt_status find_scaling(const mbopt_data *data, const mbopt_options *given, bool recentres,
                                 mbopt_prepared *prepared)
{
    enum { ENTRIES_TO_START_THREADS = 1 << 20 };
    const mbopt_model *model = prepared->model;
    const bool only_shifts = recentres && given->scale == MBOPT_SCALE_NONE;
    mbopt_options options = *given;
    if (options.threads == MBOPT_AUTO && mbopt_entry_count(&data->rows) < ENTRIES_TO_START_THREADS)
        options.threads = 1;
    if (only_shifts)
        options.scale = MBOPT_SCALE_RANGE;
    const mbopt_problem *problem = &prepared->problem;
    mbopt_hasher hasher = {0};
    mbopt_status status =
        data->rows.on_card ? MBOPT_OK : mbopt_hasher_open(data, problem->first_row, &hasher);
    if (!status && data->rows.starts)
        status = mbopt_sparse_survey(data, problem, &options, hasher.bystander, model->shift,
                                     model->scale, &prepared->sparse);
    else if (!status)
        status = mbopt_scaling_find(data, problem, &options, hasher.bystander, model->shift,
                                    model->scale);
    prepared->hash = hasher.hash;
    free(hasher.keys);
    for (int64_t j = 0; only_shifts && j < model->features; j++)
        model->scale[j] = 1.0f;
    return status;
}

/* A float32 score near a million has no digits left for a residual near 1. */
static void centre_targets(const mbopt_options *options, double mean, double mean_square,
                           mbopt_prepared *prepared)
{
    enum { DISTANT = 32 }; /* standard deviations */
    const int64_t rows = prepared->problem.rows.count;
    float *targets = prepared->targets;
    if (mean * mean <= DISTANT * DISTANT * (mean_square - mean * mean))
        return;
    const float offset = prepared->problem.target_offset = (float)mean;
    for (int64_t i = 0; i < rows; i++)
        targets[i] -= offset;
    for (int64_t i = 0; options->validation && i < options->validation->rows.count; i++)
        prepared->validator.targets[i] -= offset;
}

static mbopt_status find_centre(const mbopt_options *options, mbopt_prepared *prepared)
{
    const mbopt_problem *problem = &prepared->problem;
    double means[2] = {0};
    for (int64_t i = 0; i < problem->rows.count; i++) {
        means[0] += problem->targets[i];
        means[1] += (double)problem->targets[i] * problem->targets[i];
    }
    for (int i = 0; i < 2; i++)
        means[i] /= (double)problem->rows.count;
    const mbopt_status status = mbopt_mean_of_ranks(problem, means, 2);
    centre_targets(options, means[0], means[1], prepared);
    return status;
}

static mbopt_status share_figures(mbopt_problem *problem)
{
    mbopt_problem alone = *problem;
    alone.ranks = NULL;
    double means[] = {mbopt_objective_at_zero(&alone), mbopt_mean_squared_target(&alone)};
    const mbopt_status status = mbopt_mean_of_ranks(problem, means, 2);
    problem->all_at_zero = means[0];
    problem->all_squared_targets = means[1];
    return status;
}

mbopt_status mbopt_prepare(const mbopt_data *data, mbopt_options *options,
                           const mbopt_model *earlier, bool recentres, mbopt_prepared *prepared)
{
    *prepared = (mbopt_prepared){0};
    mbopt_remark_on_sampling(&data->rows, options);
    mbopt_trimmer_watch_rows(&prepared->trimmer, data);
    mbopt_trimmer_watch_rows(&prepared->trimmer, options->validation);
    if (data->rows.on_card)
        options->device_index = data->rows.card;
    mbopt_status status = mbopt_agree_on_data(options->ranks, data);
    if (!status)
        status = create_model(data, options, earlier, &prepared->model);
    if (status)
        return status;
    mbopt_model *model = prepared->model;
    prepared->targets = mbopt_pages_alloc(data->rows.count * sizeof(float));
    if (!prepared->targets)
        return mbopt_fail(MBOPT_ERR_MEMORY, "%s: no memory for the labels", data->name);
    prepared->problem = mbopt_model_problem(model, options, data->rows, prepared->targets);
    status = mbopt_place_share(options->ranks, &prepared->problem);
    model->rows = mbopt_all_rows(&prepared->problem);
    if (!status)
        status = mbopt_targets_fill(data, &model->classes, prepared->targets);
    if (!status)
        status = mbopt_model_keep_text(model, options);
    if (!status)
        status = mbopt_weigh_rows(data, &model->classes, options, &prepared->problem,
                                  &prepared->row_weights);
    if (!status)
        status = mbopt_validator_open(model, options, &prepared->validator);
    if (!status)
        status = find_scaling(data, options, recentres, prepared);
    if (earlier) { /* the pass was still needed, to find values that are not finite */
        memcpy(model->shift, earlier->shift, model->features * sizeof *model->shift);
        memcpy(model->scale, earlier->scale, model->features * sizeof *model->scale);
    }
    if (!status && recentres && !mbopt_loss_classifies(options->loss))
        status = find_centre(options, prepared);
    if (!status && options->ranks)
        status = share_figures(&prepared->problem);
    if (!status && data->rows.starts)
        status =
            mbopt_sparse_scale(&prepared->problem, options, &prepared->trimmer, &prepared->sparse);
    return status;
}

void mbopt_prepared_free(mbopt_prepared *prepared)
{
    mbopt_trimmer_stop(&prepared->trimmer);
    mbopt_pages_free(prepared->targets, prepared->problem.rows.count * sizeof(float));
    mbopt_pages_free(prepared->row_weights, prepared->problem.rows.count * sizeof(float));
    free(prepared->validator.targets);
    mbopt_sparse_rows_free(&prepared->sparse);
    mbopt_model_free(prepared->model);
}
