/* From the weights of rows and of classes to the one weight that each row has in the objective. */
#pragma once

#include "data/targets.h"
#include "train/backend.h"

/* Sets the `row_weights` and `mean_weight` of a problem that has its targets. *memory holds the
 * former: release it with mbopt_pages_free(), as a float a row, even after a failure. */
mbopt_status mbopt_weigh_rows(const mbopt_data *data, const mbopt_classes *classes,
                              const mbopt_options *options, mbopt_problem *problem, float **memory);
