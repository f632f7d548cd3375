#pragma once

#include "math/loss.h"
#include "model/model.h"
#include "train/backend.h"

/* Rows as a model sees them, in training and in prediction alike. */
MBOPT_INLINE mbopt_problem mbopt_model_problem(const mbopt_model *model,
                                               const mbopt_options *options, mbopt_rows rows,
                                               const float *targets)
{
    return (mbopt_problem){
        .rows = rows,
        .shift = model->shift,
        .scale = model->scale,
        .targets = targets,
        .outputs = model->outputs,
        .intercept = !options->no_intercept,
        .loss = options->loss,
        .delta = mbopt_loss_delta(options),
        .mean_weight = 1.0,
    };
}
