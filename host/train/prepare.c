#include "train/prepare.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "core/error.h"
#include "core/memory.h"
#include "data/card_rows.h"
#include "math/loss.h"
#include "train/plan.h"
#include "train/problem.h"
#include "train/scaling.h"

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
        status = check_size(data, outputs);
    if (!status)
        status = mbopt_model_create(data->rows.features, outputs, mbopt_rule_has_velocity(rule),
                                    mbopt_rule_has_squares(rule), model);
    if (status) {
        mbopt_classes_free(&classes);
        return status;
    }
    (*model)->classes = classes;
    (*model)->index_base = earlier ? earlier->index_base : data->index_base;
    (*model)->rows = data->rows.count;
    return MBOPT_OK;
}

/* Every target, and the values of up to 64 evenly spaced rows: a pass over all of them would cost
 * more than an epoch. It does not depend on how the values are stored. */
static mbopt_status fingerprint(const mbopt_problem *problem, uint32_t *print)
{
    enum { SAMPLE_ROWS = 64, PIECE = 256 };
    const mbopt_rows *rows = &problem->rows;
    mbopt_row_id ids[SAMPLE_ROWS];
    int sampled = 0;
    for (int64_t i = 0; i < rows->count; i += mbopt_ceil_div(rows->count, SAMPLE_ROWS))
        ids[sampled++] = i;
    mbopt_row_view view;
    const mbopt_status status = mbopt_view_rows(rows, ids, sampled, &view);
    uLong sum = crc32_z(0, (const Bytef *)problem->targets, rows->count * sizeof(float));
    for (int i = 0; !status && i < sampled; i++)
        for (int64_t first = 0; first < rows->features; first += PIECE) {
            float values[PIECE];
            const int64_t count = mbopt_min(PIECE, rows->features - first);
            for (int64_t j = 0; j < count; j++)
                values[j] =
                    mbopt_row_value(&view.rows, ids[i], first + j) + 0.0f; /* -0 becomes 0 */
            sum = crc32_z(sum, (const Bytef *)values, count * sizeof(float));
        }
    free(view.fetched);
    *print = (uint32_t)sum;
    return status;
}

mbopt_status mbopt_prepare(const mbopt_data *data, mbopt_options *options,
                           const mbopt_model *earlier, mbopt_prepared *prepared)
{
    *prepared = (mbopt_prepared){0};
    if (data->rows.on_card)
        options->device_index = data->rows.card;
    mbopt_status status = create_model(data, options, earlier, &prepared->model);
    if (status)
        return status;
    mbopt_model *model = prepared->model;
    prepared->targets = mbopt_pages_alloc(data->rows.count * sizeof(float));
    if (!prepared->targets)
        return mbopt_fail(MBOPT_ERR_MEMORY, "%s: no memory for the labels", data->name);
    prepared->problem = mbopt_model_problem(model, options, data->rows, prepared->targets);
    status = mbopt_targets_fill(data, &model->classes, prepared->targets);
    if (!status)
        status = mbopt_validator_open(model, options, &prepared->validator);
    if (!status)
        status = mbopt_scaling_find(data, options, model->shift, model->scale);
    if (earlier) { /* the pass was still needed, to find values that are not finite */
        memcpy(model->shift, earlier->shift, model->features * sizeof *model->shift);
        memcpy(model->scale, earlier->scale, model->features * sizeof *model->scale);
    }
    return status ? status : fingerprint(&prepared->problem, &model->fingerprint);
}

void mbopt_prepared_free(mbopt_prepared *prepared)
{
    mbopt_pages_free(prepared->targets, prepared->problem.rows.count * sizeof(float));
    free(prepared->validator.targets);
    mbopt_model_free(prepared->model);
}
