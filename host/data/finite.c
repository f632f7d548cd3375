#include "data/finite.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "core/error.h"
#include "data/card_rows.h"

static mbopt_status reject(const mbopt_data *data, int64_t row, int64_t column, float value)
{
    if (!data->file_rows)
        return mbopt_fail(MBOPT_ERR_DATA,
                          "%s: x[%" PRId64 "][%" PRId64 "] is %g; values must be finite",
                          data->name, row, column, value);
    return mbopt_fail(MBOPT_ERR_DATA,
                      "%s: row %" PRId64 ", column %" PRId64 " (counted from 1) is %s", data->name,
                      data->rows_before + row + 1, column + 1, isnan(value) ? "NaN" : "infinite");
}

bool mbopt_floats_are_finite(const float *values, int64_t count)
{
    int bad = 0;
    for (int64_t i = 0; i < count; i++) /* no early exit, so that it vectorises */
        bad |= !(fabsf(values[i]) <= FLT_MAX);
    return !bad;
}

static bool is_plainly_finite(const mbopt_rows *rows, int64_t row)
{
    if (rows->element != MBOPT_FLOAT32)
        return rows->element == MBOPT_UINT8;
    const int64_t first = rows->starts ? rows->starts[row] : row * rows->stride;
    return mbopt_floats_are_finite((const float *)rows->values + first,
                                   mbopt_row_length(rows, row));
}

mbopt_status mbopt_data_check_finite(const mbopt_data *data, int64_t first, int64_t count)
{
    mbopt_status status = MBOPT_OK;
    for (int64_t i = first; !status && i < first + count; i++) {
        mbopt_row_id id = i;
        mbopt_row_view view;
        status = mbopt_view_rows(&data->rows, &id, 1, &view);
        const bool is_suspect = !status && !is_plainly_finite(&view.rows, id);
        for (int64_t j = 0; is_suspect && !status && j < mbopt_row_length(&view.rows, id); j++) {
            const float value = mbopt_entry_value(&view.rows, id, j);
            if (!isfinite(value))
                status = reject(data, i, mbopt_entry_column(&view.rows, id, j), value);
        }
        free(view.fetched);
    }
    return status;
}
