/* How well a model fits labelled rows, in one pass over them. */
#pragma once

#include "model/model.h"

/* `targets` are the data's, and `hardware` is as in predict/scores.h. */
mbopt_status mbopt_measure(const mbopt_model *model, const mbopt_options *hardware,
                           const mbopt_data *data, const float *targets, mbopt_metrics *metrics);
