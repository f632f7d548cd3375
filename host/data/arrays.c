/* Data sets made from a caller's own arrays. */
#include <inttypes.h>
#include <stdlib.h>

#include "core/error.h"
#include "data/card_rows.h"
#include "data/csr.h"
#include "data/elements.h"
#include "data/labels.h"
#include "train/devices.h"

/* Clears *data, whatever else is wrong. */
static mbopt_status check_call(const void *array, const char *name, int64_t rows, int64_t features,
                               mbopt_data **data)
{
    if (data)
        *data = NULL;
    if (!array || !data)
        return mbopt_fail(MBOPT_ERR_USAGE, "%s is NULL", array ? "data" : name);
    if (rows < 1 || rows > MBOPT_MAX_ROWS)
        return mbopt_fail(MBOPT_ERR_USAGE, "rows is %" PRId64 "; it must be from 1 to %" PRId64,
                          rows, MBOPT_MAX_ROWS);
    if (features < 1 || features > MBOPT_MAX_FEATURES)
        return mbopt_fail(MBOPT_ERR_USAGE, "features is %" PRId64 "; it must be from 1 to %" PRId64,
                          features, MBOPT_MAX_FEATURES);
    return MBOPT_OK;
}

static mbopt_status check_dense_call(const void *x, int64_t rows, int64_t features, int64_t stride,
                                     mbopt_data **data)
{
    const mbopt_status status = check_call(x, "x", rows, features, data);
    if (status)
        return status;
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

/* Beside rows in device memory, the labels may be in either. */
static mbopt_status copy_labels(const float *labels, mbopt_memory memory, mbopt_data *data)
{
    const int64_t count = data->rows.count;
    const void *on_host = labels;
    void *copy = NULL;
    mbopt_status status = mbopt_labels_create(data->name, "row", &data->labels);
    if (!status && memory == MBOPT_MEMORY_DEVICE)
        status = mbopt_fetch_array(&on_host, count * sizeof *labels, &copy);
    for (int64_t i = 0; !status && i < count; i++)
        status = mbopt_labels_add_number(data->labels, ((const float *)on_host)[i], i + 1);
    free(copy);
    return status;
}

static mbopt_status wrap(mbopt_rows rows, const float *labels, mbopt_memory memory,
                         mbopt_data **data)
{
    mbopt_data *made;
    mbopt_status status = mbopt_data_create("the data", &made);
    if (status)
        return status;
    made->rows = rows;
    if (rows.starts)
        status = mbopt_csr_adopt(made, memory);
    if (!status && labels)
        status = copy_labels(labels, memory, made);
    if (status)
        mbopt_data_free(made);
    else
        *data = made;
    return status;
}

mbopt_status mbopt_data_from_elements(const void *x, mbopt_element_type type, int64_t rows,
                                      int64_t features, int64_t stride, const float *labels,
                                      mbopt_data **data)
{
    const mbopt_status status = check_dense_call(x, rows, features, stride, data);
    if (status)
        return status;
    if (type < MBOPT_ELEMENT_FLOAT32 || type > MBOPT_ELEMENT_UINT8)
        return mbopt_fail(MBOPT_ERR_USAGE, "element is %d, which is not float32, bf16 or uint8",
                          (int)type);
    return wrap((mbopt_rows){x, mbopt_element_of(type), rows, features, .stride = stride}, labels,
                MBOPT_MEMORY_HOST, data);
}

mbopt_status mbopt_data_from_dense(const float *x, int64_t rows, int64_t features, int64_t stride,
                                   const float *labels, mbopt_data **data)
{
    return mbopt_data_from_elements(x, MBOPT_ELEMENT_FLOAT32, rows, features, stride, labels, data);
}

mbopt_status mbopt_data_from_device(const float *x, int64_t rows, int64_t features, int64_t stride,
                                    const float *labels, mbopt_data **data)
{
    const mbopt_cuda_module *cuda;
    int card = 0, last_card = 0;
    mbopt_status status = check_dense_call(x, rows, features, stride, data);
    if (!status)
        status = mbopt_cuda_load(&cuda);
    if (!status)
        status = cuda->access.locate(x, "x", &card);
    if (!status)
        status = cuda->access.locate(x + (rows - 1) * stride + features - 1,
                                     "the end of x's last row", &last_card);
    if (!status)
        status = wrap((mbopt_rows){x, MBOPT_FLOAT32, rows, features, stride, true, .card = card},
                      labels, MBOPT_MEMORY_DEVICE, data);
    return status;
}

mbopt_status mbopt_data_from_csr(const int64_t *starts, const int32_t *columns, const float *values,
                                 int64_t rows, int64_t features, const float *labels,
                                 mbopt_memory memory, mbopt_data **data)
{
    mbopt_status status = check_call(starts, "starts", rows, features, data);
    if (status)
        return status;
    if (memory != MBOPT_MEMORY_HOST && memory != MBOPT_MEMORY_DEVICE)
        return mbopt_fail(MBOPT_ERR_USAGE, "memory is %d, which is neither host nor device",
                          memory);
    const mbopt_rows given = {values,   MBOPT_FLOAT32,    rows,
                              features, .starts = starts, .columns = columns};
    return wrap(given, labels, memory, data);
}
