#pragma once

#include "data/data.h"

/* Fails at the first value in these rows that is NaN or infinite, and names its place. */
mbopt_status mbopt_data_check_finite(const mbopt_data *data, int64_t first, int64_t count);

bool mbopt_floats_are_finite(const float *values, int64_t count);
