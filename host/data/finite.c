#include "data/finite.h"

#include <inttypes.h>
#include <math.h>

#include "core/error.h"

mbopt_status mbopt_data_check_finite(const mbopt_data *data, int64_t first, int64_t count)
{
    for (int64_t i = first; i < first + count; i++)
        for (int64_t j = 0; j < data->rows.features; j++) {
            const float value = mbopt_row_value(&data->rows, i, j);
            if (!isfinite(value))
                return mbopt_fail(MBOPT_ERR_DATA,
                                  "%s: x[%" PRId64 "][%" PRId64 "] is %g; values must be finite",
                                  data->name, i, j, value);
        }
    return MBOPT_OK;
}
