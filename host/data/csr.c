#include "data/csr.h"

#include <inttypes.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "data/card_rows.h"
#include "data/entries.h"
#include "data/storage.h"

static mbopt_status check_starts(const mbopt_rows *rows)
{
    const int64_t *starts = rows->starts, most = PTRDIFF_MAX / 16; /* so that sizes cannot wrap */
    for (int64_t i = 0; i <= rows->count; i++)
        if (starts[i] < (i ? starts[i - 1] : 0) || starts[i] > most)
            return mbopt_fail(MBOPT_ERR_DATA,
                              "starts[%" PRId64 "] is %" PRId64
                              "; starts are 64-bit counts of entries, and never fall",
                              i, starts[i]);
    if (starts[rows->count] > 0 && (!rows->columns || !rows->values))
        return mbopt_fail(MBOPT_ERR_USAGE, "%s is NULL", rows->columns ? "values" : "columns");
    return MBOPT_OK;
}

/* `first` is the place of columns[0] in the caller's array. */
static mbopt_status check_columns(const int32_t *columns, int64_t count, int64_t features,
                                  int64_t first)
{
    for (int64_t k = 0; k < count; k++)
        if (columns[k] < 0 || columns[k] >= features)
            return mbopt_fail(MBOPT_ERR_DATA,
                              "columns[%" PRId64 "] is %" PRId32 "; it must be from 0 to %" PRId64,
                              first + k, columns[k], features - 1);
    return MBOPT_OK;
}

/* Without entries the arrays may be NULL, which the back ends need not allow for. */
static bool can_borrow(const mbopt_rows *rows)
{
    bool can = mbopt_entry_count(rows) > 0;
    for (int64_t i = 0; can && i < rows->count; i++) {
        const int64_t start = rows->starts[i], count = mbopt_row_length(rows, i);
        can = mbopt_columns_rise(rows->columns + start, count) &&
              !mbopt_values_have_zero((const float *)rows->values + start, count);
    }
    return can;
}

static mbopt_status no_memory(void)
{
    return mbopt_fail(MBOPT_ERR_MEMORY, "no memory to copy the CSR arrays");
}

/* Copies `bytes` bytes, which start `offset` bytes into the array called `name`. */
static mbopt_status copy_array(const void *array, size_t offset, size_t bytes, const char *name,
                               mbopt_memory memory, mbopt_block *copy)
{
    if (bytes > (size_t)mbopt_memory_limit() || !mbopt_block_reserve(copy, bytes))
        return no_memory();
    if (bytes == 0)
        return MBOPT_OK;
    if (memory == MBOPT_MEMORY_DEVICE)
        return mbopt_copy_from_card(copy->start, (const char *)array + offset, bytes, name);
    memcpy(copy->start, (const char *)array + offset, bytes);
    return MBOPT_OK;
}

static mbopt_status copy_starts(mbopt_data *data, mbopt_memory memory)
{
    const mbopt_status status =
        copy_array(data->rows.starts, 0, (data->rows.count + 1) * sizeof(int64_t), "starts", memory,
                   &data->owned.starts);
    data->rows.starts = data->owned.starts.start;
    return status;
}

static void add_up_repeats(mbopt_entries *row)
{
    int64_t kept = 0;
    for (int64_t k = 0; k < row->count; k++)
        if (kept > 0 && row->columns[k] == row->columns[kept - 1]) {
            row->values[kept - 1] += row->values[k];
        } else {
            row->columns[kept] = row->columns[k];
            row->values[kept++] = row->values[k];
        }
    row->count = kept;
}

/* In place. The arrays begin with the entry that the caller's starts[0] names. */
static mbopt_status tidy_rows(const mbopt_row_arrays *arrays, int64_t rows)
{
    int64_t *starts = arrays->starts.start;
    int32_t *columns = arrays->columns.start;
    float *values = arrays->values.start;
    int64_t from = 0, to = 0;
    for (int64_t i = 0; i < rows; i++) {
        mbopt_entries row = {columns + to, values + to, starts[i + 1] - starts[i]};
        memmove(row.columns, columns + from, row.count * sizeof *columns);
        memmove(row.values, values + from, row.count * sizeof *values);
        from += row.count;
        if (!mbopt_columns_rise(row.columns, row.count)) {
            if (!mbopt_entries_sort(&row))
                return no_memory();
            add_up_repeats(&row);
        }
        mbopt_entries_prune(&row, 0, INT32_MAX);
        starts[i] = to;
        to += row.count;
    }
    starts[rows] = to;
    return MBOPT_OK;
}

static mbopt_status copy_entries(mbopt_data *data, mbopt_memory memory)
{
    const mbopt_rows *rows = &data->rows;
    mbopt_row_arrays *owned = &data->owned;
    const int64_t first = rows->starts[0], count = mbopt_entry_count(rows);
    mbopt_status status = copy_array(rows->columns, first * sizeof(int32_t),
                                     count * sizeof(int32_t), "columns", memory, &owned->columns);
    if (!status)
        status = copy_array(rows->values, first * sizeof(float), count * sizeof(float), "values",
                            memory, &owned->values);
    if (!status)
        status = check_columns(owned->columns.start, count, rows->features, first);
    if (!status)
        status = tidy_rows(owned, rows->count);
    if (!status)
        data->rows = mbopt_sparse_finish(owned, rows->count, rows->features);
    return status;
}

mbopt_status mbopt_csr_adopt(mbopt_data *data, mbopt_memory memory)
{
    const mbopt_rows *rows = &data->rows;
    const bool on_host = memory == MBOPT_MEMORY_HOST;
    mbopt_status status = on_host ? MBOPT_OK : copy_starts(data, memory);
    if (!status)
        status = check_starts(rows);
    if (!status && on_host && can_borrow(rows))
        return check_columns(rows->columns + rows->starts[0], mbopt_entry_count(rows),
                             rows->features, rows->starts[0]);
    if (!status && on_host)
        status = copy_starts(data, memory);
    return status ? status : copy_entries(data, memory);
}
