/* The shift and scale of each column. The data itself is never rewritten. */
#pragma once

#include "data/data.h"

void mbopt_scale_column(const mbopt_options *options, const mbopt_column *column, float *shift,
                        float *scale);

/* Fills one shift and one scale per feature of dense rows. A value that is not finite is an error.
 */
mbopt_status mbopt_scaling_find(const mbopt_data *data, const mbopt_options *options, float *shift,
                                float *scale);
