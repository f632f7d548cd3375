#include "predict/metrics.h"

#include <stdlib.h>

#include "core/sized.h"
#include "predict/scores.h"

typedef struct {
    const float *targets;
    double loss, correct, squared_error;
} tally;

static void add_to_tally(const mbopt_model *model, const float *scores, int64_t first,
                         int64_t count, void *result)
{
    tally *sums = result;
    for (int64_t row = first; row < first + count; row++, scores += model->outputs) {
        const float target = sums->targets[row];
        const double error = (double)scores[0] - target;
        sums->loss += mbopt_row_loss(model->options.loss, mbopt_loss_delta(&model->options), scores,
                                     1, model->outputs, target);
        sums->correct += (float)mbopt_class_of(model->outputs, scores) == target;
        sums->squared_error += error * error;
    }
}

/* Counted from the first target, so that equal targets have no scatter at all. */
static double r_squared(const float *targets, int64_t rows, double squared_error)
{
    double sum = 0.0, scatter = 0.0;
    for (int64_t i = 0; i < rows; i++)
        sum += (double)targets[i] - targets[0];
    const double mean = targets[0] + sum / (double)rows;
    for (int64_t i = 0; i < rows; i++)
        scatter += (targets[i] - mean) * (targets[i] - mean);
    return scatter > 0.0 ? 1.0 - squared_error / scatter : NAN;
}

mbopt_status mbopt_measure(const mbopt_model *model, const mbopt_options *hardware,
                           const mbopt_data *data, const float *targets, mbopt_metrics *metrics)
{
    const int64_t rows = data->rows.count;
    tally sums = {.targets = targets};
    const mbopt_status status =
        mbopt_visit_rows(model, hardware, data, 0, rows, MBOPT_VISIT_IN_ORDER, add_to_tally, &sums);
    const bool classifies = model->classes.count > 0;
    *metrics = (mbopt_metrics){
        .size = sizeof *metrics,
        .rows = rows,
        .loss = sums.loss / (double)rows,
        .accuracy = classifies ? sums.correct / (double)rows : NAN,
        .rmse = classifies ? NAN : sqrt(sums.squared_error / (double)rows),
        .r_squared = classifies ? NAN : r_squared(targets, rows, sums.squared_error),
    };
    return status;
}

mbopt_status mbopt_evaluate(const mbopt_model *model, const mbopt_data *data,
                            mbopt_metrics *metrics)
{
    float *targets = NULL;
    mbopt_metrics found;
    mbopt_status status = mbopt_check_request(model, data, 0, 0, metrics);
    if (!status)
        status = mbopt_sized_check_output(metrics, "mbopt_metrics");
    if (!status)
        status = mbopt_targets_make(data, &model->classes, &targets);
    if (!status)
        status = mbopt_measure(model, NULL, data, targets, &found);
    if (!status)
        mbopt_sized_export(metrics, &found);
    free(targets);
    return status;
}
