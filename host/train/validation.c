#include "train/validation.h"

#include "core/error.h"
#include "core/options.h"
#include "predict/metrics.h"

mbopt_status mbopt_validator_open(const mbopt_model *model, const mbopt_options *options,
                                  mbopt_validator *validator)
{
    const mbopt_data *rows = options->validation;
    *validator = (mbopt_validator){.model = model};
    if (!rows && mbopt_stops_early(options))
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "early stopping needs rows to watch; set `validation` in the options, "
                          "perhaps to those that mbopt_data_hold_out() gives");
    if (!rows)
        return MBOPT_OK;
    const mbopt_status status = mbopt_model_check_data(model, "the validation data", rows);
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
    mbopt_metrics metrics;
    const mbopt_status status =
        mbopt_measure(&model, options, options->validation, validator->targets, &metrics);
    *figures = (mbopt_validation){metrics.loss, metrics.accuracy, metrics.rmse};
    return status;
}
