#include "train/validation.h"

#include <math.h>

#include "core/error.h"
#include "core/options.h"
#include "predict/metrics.h"
#include "ranks/ranks.h"

mbopt_status mbopt_validator_open(const mbopt_model *model, const mbopt_options *options,
                                  mbopt_validator *validator)
{
    const mbopt_data *rows = options->validation;
    *validator = (mbopt_validator){.model = model};
    if (!rows && mbopt_stops_early(options))
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "early stopping needs rows to watch; set `validation` in the options, "
                          "perhaps to those that mbopt_data_hold_out() gives");
    bool same;
    mbopt_status status = mbopt_ranks_compare(options->ranks, &(bool){rows}, sizeof(bool), &same);
    if (!status && !same)
        return mbopt_fail(MBOPT_ERR_USAGE, "every rank must have validation rows, or none");
    if (status || !rows)
        return status;
    validator->all_rows = rows->rows.count;
    status = mbopt_ranks_reduce(options->ranks, MBOPT_ADD_INT64S, &validator->all_rows, 1);
    if (!status)
        status = mbopt_model_check_data(model, "the validation data", rows);
    return status ? status : mbopt_targets_make(rows, &model->classes, &validator->targets);
}

mbopt_status mbopt_validate(const mbopt_validator *validator, const mbopt_options *options,
                            const float *weights, mbopt_validation *figures)
{
    mbopt_model model = *validator->model;
    model.trained = (float *)weights;
    model.options = *options;
    if (options->validation->rows.starts) /* they are scored in their own units */
        mbopt_model_unscale(&model);
    mbopt_metrics own = {0};
    mbopt_status status =
        mbopt_ranks_settle(options->ranks, mbopt_measure(&model, options, options->validation,
                                                         validator->targets, &own));
    *figures = (mbopt_validation){own.loss, own.accuracy, own.rmse};
    if (status || !options->ranks)
        return status;
    double means[] = {own.loss, own.accuracy, own.rmse * own.rmse};
    status = mbopt_ranks_mean(options->ranks, own.rows, validator->all_rows, means, 3);
    *figures = (mbopt_validation){means[0], means[1], sqrt(means[2])};
    return status;
}
