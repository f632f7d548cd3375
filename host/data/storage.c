#include "data/storage.h"

#include <inttypes.h>

#include "core/error.h"
#include "core/memory.h"
#include "data/elements.h"

bool mbopt_sparse_reserve(mbopt_row_arrays *arrays, int64_t rows, int64_t entries)
{
    return mbopt_block_reserve(&arrays->starts, (rows + 1) * sizeof(int64_t)) &&
           mbopt_block_reserve(&arrays->columns, entries * sizeof(int32_t)) &&
           mbopt_block_reserve(&arrays->values, entries * sizeof(float));
}

/* Keeps the first `rows` rows. */
static void shed_sparse(mbopt_row_arrays *arrays, int64_t rows)
{
    const int64_t entries = ((const int64_t *)arrays->starts.start)[rows];
    mbopt_block_shed(&arrays->starts, (rows + 1) * sizeof(int64_t));
    mbopt_block_shed(&arrays->columns, entries * sizeof(int32_t));
    mbopt_block_shed(&arrays->values, entries * sizeof(float));
}

mbopt_rows mbopt_sparse_finish(mbopt_row_arrays *arrays, int64_t rows, int64_t features)
{
    shed_sparse(arrays, rows);
    return (mbopt_rows){.values = arrays->values.start,
                        .element = MBOPT_FLOAT32,
                        .count = rows,
                        .features = features,
                        .starts = arrays->starts.start,
                        .columns = arrays->columns.start};
}

void mbopt_row_arrays_free(mbopt_row_arrays *arrays)
{
    mbopt_block_free(&arrays->starts);
    mbopt_block_free(&arrays->columns);
    mbopt_block_free(&arrays->values);
}

static double dense_bytes(const mbopt_rows *rows, mbopt_element element)
{
    return (double)rows->count * (double)rows->features * (double)mbopt_element_bytes(element);
}

bool mbopt_density_suits_dense(int64_t rows, int64_t features, int64_t entries)
{
    const double values = (double)rows * (double)features, density = (double)entries / values;
    return density >= 1.0 / 3 || (density >= 1.0 / 16 && values * sizeof(float) <= 32e6);
}

static bool suits_dense(const mbopt_rows *rows)
{
    return mbopt_density_suits_dense(rows->count, rows->features, mbopt_entry_count(rows)) &&
           dense_bytes(rows, MBOPT_FLOAT32) <= (double)mbopt_memory_limit();
}

static mbopt_status no_room(const mbopt_data *data, const char *manner, double bytes)
{
    return mbopt_fail(MBOPT_ERR_MEMORY,
                      "%s: no memory for %" PRId64 " rows of %" PRId64
                      " features, which take %.0f MB when stored %s",
                      data->name, data->rows.count, data->rows.features, 1e-6 * bytes, manner);
}

static void replace_rows(mbopt_data *data, mbopt_rows rows, const mbopt_row_arrays *arrays)
{
    mbopt_row_arrays_free(&data->owned);
    data->owned = *arrays;
    data->rows = rows;
}

static mbopt_status make_dense(mbopt_data *data, mbopt_element element)
{
    const mbopt_rows old = data->rows;
    const double bytes = dense_bytes(&old, element);
    mbopt_row_arrays dense = {0};
    if (bytes > (double)mbopt_memory_limit() || !mbopt_block_reserve(&dense.values, (size_t)bytes))
        return no_room(data, "densely", bytes);
    const float *values = old.values;
    for (int64_t i = old.count - 1; i >= 0; i--) {
        for (int64_t k = old.starts[i]; k < old.starts[i + 1]; k++)
            mbopt_element_store(element, dense.values.start, i * old.features + old.columns[k],
                                values[k]);
        shed_sparse(&data->owned, i);
    }
    replace_rows(
        data,
        (mbopt_rows){dense.values.start, element, old.count, old.features, .stride = old.features},
        &dense);
    return MBOPT_OK;
}

int64_t mbopt_dense_non_zeros(const mbopt_rows *rows)
{
    int64_t count = 0;
    for (int64_t i = 0; i < rows->count; i++)
        for (int64_t j = 0; j < rows->features; j++)
            count += mbopt_row_value(rows, i, j) != 0;
    return count;
}

static mbopt_status make_sparse(mbopt_data *data)
{
    const mbopt_rows old = data->rows;
    int64_t next = mbopt_dense_non_zeros(&old);
    const int64_t bytes = mbopt_sparse_bytes(old.count, next);
    mbopt_row_arrays sparse = {0};
    if (bytes > mbopt_memory_limit() || !mbopt_sparse_reserve(&sparse, old.count, next)) {
        mbopt_row_arrays_free(&sparse);
        return no_room(data, "sparsely", (double)bytes);
    }
    int64_t *starts = sparse.starts.start;
    int32_t *columns = sparse.columns.start;
    float *values = sparse.values.start;
    for (int64_t i = old.count - 1; i >= 0; i--) {
        starts[i + 1] = next;
        for (int64_t j = old.features - 1; j >= 0; j--) {
            const float value = mbopt_row_value(&old, i, j);
            if (value != 0) {
                columns[--next] = (int32_t)j;
                values[next] = value;
            }
        }
        mbopt_block_shed(&data->owned.values, i * mbopt_row_bytes(&old));
    }
    replace_rows(data, mbopt_sparse_finish(&sparse, old.count, old.features), &sparse);
    return MBOPT_OK;
}

static mbopt_status store_densely(mbopt_data *data, mbopt_element_type type)
{
    mbopt_element element;
    const mbopt_status status = mbopt_element_choose(data, type, &element);
    if (status)
        return status;
    if (data->rows.starts)
        return make_dense(data, element);
    return element == data->rows.element || mbopt_elements_change(data, element)
               ? MBOPT_OK
               : no_room(data, "densely", dense_bytes(&data->rows, element));
}

mbopt_status mbopt_form_obey(mbopt_storage storage, mbopt_element_type type, const char *name,
                             mbopt_form *form)
{
    if (storage != MBOPT_STORAGE_AUTO)
        form->is_sparse = storage == MBOPT_STORAGE_SPARSE;
    if (type != MBOPT_ELEMENT_AUTO || form->is_sparse)
        form->element = mbopt_element_of(type);
    if (!form->is_sparse || form->element == MBOPT_FLOAT32)
        return MBOPT_OK;
    return mbopt_fail(MBOPT_ERR_USAGE,
                      "%s is kept sparse, and sparse rows hold float32; leave out --element, or "
                      "use --storage dense",
                      name);
}

mbopt_status mbopt_data_store(mbopt_data *data, mbopt_storage storage, mbopt_element_type type)
{
    const mbopt_rows *rows = &data->rows;
    mbopt_form form = {.is_sparse = rows->starts && !suits_dense(rows)};
    const mbopt_status status = mbopt_form_obey(storage, type, data->name, &form);
    if (status != MBOPT_OK)
        return status;
    if (!form.is_sparse)
        return store_densely(data, type);
    return rows->starts ? MBOPT_OK : make_sparse(data);
}

mbopt_storage mbopt_data_storage(const mbopt_data *data)
{
    return data->rows.starts ? MBOPT_STORAGE_SPARSE : MBOPT_STORAGE_DENSE;
}
