/* Data sets made from a caller's own arrays. */
#include <inttypes.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"
#include "data/card_rows.h"
#include "data/labels.h"
#include "train/devices.h"

static mbopt_status check_shape(int64_t rows, int64_t features, int64_t stride)
{
    if (rows < 1 || rows > MBOPT_MAX_ROWS)
        return mbopt_fail(MBOPT_ERR_USAGE, "rows is %" PRId64 "; it must be from 1 to %" PRId64,
                          rows, MBOPT_MAX_ROWS);
    if (features < 1 || features > MBOPT_MAX_FEATURES)
        return mbopt_fail(MBOPT_ERR_USAGE, "features is %" PRId64 "; it must be from 1 to %" PRId64,
                          features, MBOPT_MAX_FEATURES);
    if (stride < features)
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "stride is %" PRId64 "; it must be at least the %" PRId64 " features",
                          stride, features);
    if (stride > PTRDIFF_MAX / (int64_t)sizeof(float) / rows)
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "%" PRId64 " rows with a stride of %" PRId64 " cannot be addressed", rows,
                          stride);
    return MBOPT_OK;
}

/* Clears *data, whatever else is wrong. */
static mbopt_status check_call(const void *array, const char *name, int64_t rows, int64_t features,
                               int64_t stride, mbopt_data **data)
{
    if (data)
        *data = NULL;
    if (!array || !data)
        return mbopt_fail(MBOPT_ERR_USAGE, "%s is NULL", array ? "data" : name);
    return check_shape(rows, features, stride);
}

static mbopt_status wrap(mbopt_rows rows, const float *labels, mbopt_data **data)
{
    mbopt_data *made;
    mbopt_status status = mbopt_data_create("the data", &made);
    if (status)
        return status;
    made->rows = rows;
    if (labels)
        status = mbopt_labels_create(made->name, "row", &made->labels);
    for (int64_t i = 0; labels && !status && i < rows.count; i++)
        status = mbopt_labels_add_number(made->labels, labels[i], i + 1);
    if (status)
        mbopt_data_free(made);
    else
        *data = made;
    return status;
}

mbopt_status mbopt_data_from_dense(const float *x, int64_t rows, int64_t features, int64_t stride,
                                   const float *labels, mbopt_data **data)
{
    const mbopt_status status = check_call(x, "x", rows, features, stride, data);
    return status ? status
                  : wrap((mbopt_rows){x, MBOPT_FLOAT32, rows, features, .stride = stride}, labels,
                         data);
}

mbopt_status mbopt_data_from_device(const float *x, int64_t rows, int64_t features, int64_t stride,
                                    const float *labels, mbopt_data **data)
{
    const mbopt_cuda_module *cuda;
    const void *host_labels = labels;
    void *copy = NULL;
    int card = 0, last_card = 0;
    mbopt_status status = check_call(x, "x", rows, features, stride, data);
    if (!status)
        status = mbopt_cuda_load(&cuda);
    if (!status)
        status = cuda->access.locate(x, "x", &card);
    if (!status)
        status = cuda->access.locate(x + (rows - 1) * stride + features - 1,
                                     "the end of x's last row", &last_card);
    if (!status)
        status = mbopt_fetch_array(&host_labels, rows * sizeof *labels, NULL, &copy);
    if (!status)
        status = wrap((mbopt_rows){x, MBOPT_FLOAT32, rows, features, stride, true, .card = card},
                      host_labels, data);
    free(copy);
    return status;
}

enum { STARTS, COLUMNS, VALUES, LABELS, CSR_ARRAYS };

static mbopt_status check_starts(const int64_t *starts, int64_t rows)
{
    for (int64_t i = 0; i <= rows; i++)
        if (starts[i] < (i ? starts[i - 1] : 0) || starts[i] > PTRDIFF_MAX / (int64_t)sizeof(float))
            return mbopt_fail(MBOPT_ERR_DATA,
                              "starts[%" PRId64 "] is %" PRId64
                              "; starts are 64-bit counts of entries, and never fall",
                              i, starts[i]);
    return MBOPT_OK;
}

/* Leaves every array readable by the host, with `starts` checked. */
static mbopt_status gather_csr(const void **arrays, void **copies, int64_t rows, bool on_card)
{
    mbopt_status status = on_card ? mbopt_fetch_array(&arrays[STARTS], (rows + 1) * sizeof(int64_t),
                                                      "starts", &copies[STARTS])
                                  : MBOPT_OK;
    if (!status)
        status = check_starts(arrays[STARTS], rows);
    if (status)
        return status;
    const int64_t entries = ((const int64_t *)arrays[STARTS])[rows];
    if (entries > 0 && (!arrays[COLUMNS] || !arrays[VALUES]))
        return mbopt_fail(MBOPT_ERR_USAGE, "%s is NULL", arrays[COLUMNS] ? "values" : "columns");
    static const char *const names[CSR_ARRAYS] = {[COLUMNS] = "columns", [VALUES] = "values"};
    for (int i = COLUMNS; on_card && !status && i < CSR_ARRAYS; i++)
        status =
            mbopt_fetch_array(&arrays[i], 4 * (i == LABELS ? rows : entries), names[i], &copies[i]);
    return status;
}

static mbopt_status spread_csr(const void *const *arrays, int64_t rows, int64_t features, float *x)
{
    const int64_t *starts = arrays[STARTS];
    const int32_t *columns = arrays[COLUMNS];
    const float *values = arrays[VALUES];
    for (int64_t i = 0; i < rows; i++)
        for (int64_t k = starts[i]; k < starts[i + 1]; k++) {
            if (columns[k] < 0 || columns[k] >= features)
                return mbopt_fail(MBOPT_ERR_DATA,
                                  "columns[%" PRId64 "] is %" PRId32
                                  "; it must be from 0 to %" PRId64,
                                  k, columns[k], features - 1);
            x[i * features + columns[k]] += values[k];
        }
    return MBOPT_OK;
}

mbopt_status mbopt_data_from_csr(const int64_t *starts, const int32_t *columns, const float *values,
                                 int64_t rows, int64_t features, const float *labels,
                                 mbopt_memory memory, mbopt_data **data)
{
    mbopt_status status = check_call(starts, "starts", rows, features, features, data);
    if (status)
        return status;
    if (memory != MBOPT_MEMORY_HOST && memory != MBOPT_MEMORY_DEVICE)
        return mbopt_fail(MBOPT_ERR_USAGE, "memory is %d, which is neither host nor device",
                          memory);
    const int64_t bytes = rows * features * (int64_t)sizeof(float);
    float *x = bytes <= mbopt_memory_limit() ? mbopt_pages_alloc(bytes) : NULL;
    if (!x)
        return mbopt_fail(MBOPT_ERR_MEMORY,
                          "no memory to hold %" PRId64 " x %" PRId64 " values densely (%.1f GB)",
                          rows, features, 1e-9 * (double)bytes);
    const void *arrays[CSR_ARRAYS] = {starts, columns, values, labels};
    void *copies[CSR_ARRAYS] = {0};
    status = gather_csr(arrays, copies, rows, memory == MBOPT_MEMORY_DEVICE);
    if (!status)
        status = spread_csr(arrays, rows, features, x);
    if (!status)
        status = wrap((mbopt_rows){x, MBOPT_FLOAT32, rows, features, .stride = features},
                      arrays[LABELS], data);
    if (status)
        mbopt_pages_free(x, bytes);
    else
        (*data)->owned_bytes = bytes;
    for (int i = 0; i < CSR_ARRAYS; i++)
        free(copies[i]);
    return status;
}
