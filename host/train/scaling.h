/* The shift and scale of each column. The data itself is never rewritten. */
#pragma once

#include "data/data.h"

/* Fills one shift and one scale per feature. A value that is not finite is an error. */
mbopt_status mbopt_scaling_find(const mbopt_data *data, const mbopt_options *options, float *shift,
                                float *scale);
