#include "data/data.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "data/labels.h"

mbopt_status mbopt_data_create(const char *name, mbopt_data **data)
{
    mbopt_data *made = *data = calloc(1, sizeof *made);
    if (made) {
        made->name = strdup(name);
        made->index_base = 1;
        if (made->name)
            return MBOPT_OK;
    }
    free(made);
    *data = NULL;
    return mbopt_fail(MBOPT_ERR_MEMORY, "no memory for %s", name);
}

static mbopt_status check_dense_shape(int64_t rows, int64_t features, int64_t stride)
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

static mbopt_status copy_labels(mbopt_data *data, const float *labels)
{
    mbopt_status status = mbopt_labels_create(data->name, "row", &data->labels);
    for (int64_t i = 0; i < data->rows.count && status == MBOPT_OK; i++)
        status = mbopt_labels_add_number(data->labels, labels[i], i + 1);
    return status;
}

mbopt_status mbopt_data_from_dense(const float *x, int64_t rows, int64_t features, int64_t stride,
                                   const float *labels, mbopt_data **data)
{
    if (data)
        *data = NULL;
    if (!x || !data)
        return mbopt_fail(MBOPT_ERR_USAGE, "mbopt_data_from_dense: %s is NULL", x ? "data" : "x");
    mbopt_status status = check_dense_shape(rows, features, stride);
    if (status == MBOPT_OK)
        status = mbopt_data_create("the data", data);
    if (status != MBOPT_OK)
        return status;
    (*data)->rows = (mbopt_rows){.values = x,
                                 .element = MBOPT_FLOAT32,
                                 .count = rows,
                                 .features = features,
                                 .stride = stride};
    if (labels)
        status = copy_labels(*data, labels);
    if (status != MBOPT_OK) {
        mbopt_data_free(*data);
        *data = NULL;
    }
    return status;
}

int64_t mbopt_data_rows(const mbopt_data *data)
{
    return data->rows.count;
}

int64_t mbopt_data_features(const mbopt_data *data)
{
    return data->rows.features;
}

void mbopt_data_free(mbopt_data *data)
{
    if (!data)
        return;
    if (data->owned_bytes)
        mbopt_pages_free((void *)data->rows.values, data->owned_bytes);
    mbopt_labels_free(data->labels);
    free(data->name);
    free(data);
}
