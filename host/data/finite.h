#pragma once

#include "data/data.h"

/* Fails at the first value in these rows that is NaN or infinite, and names its place.
 * It is slow, so it is called only once a fast pass has met such a value. */
mbopt_status mbopt_data_check_finite(const mbopt_data *data, int64_t first, int64_t count);
