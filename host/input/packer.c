#include "input/packer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "data/elements.h"
#include "data/labels.h"
#include "data/storage.h"

enum { FLUSH_BYTES = 1 << 20 };

static mbopt_status no_memory(const mbopt_packer *packer)
{
    return mbopt_fail(MBOPT_ERR_MEMORY,
                      "%s: no memory for %" PRId64 " rows of %" PRId64 " features, stored %s",
                      packer->name, packer->wanted.end - packer->wanted.first,
                      packer->form.features, packer->form.is_sparse ? "sparsely" : "densely");
}

static mbopt_status write_out(const mbopt_packer *packer, mbopt_packed_part *part)
{
    if (part->filled && (fseeko(packer->file, part->offset, SEEK_SET) != 0 ||
                         fwrite(part->block.start, 1, part->filled, packer->file) < part->filled)) {
        const mbopt_status status = mbopt_file_status(errno);
        return mbopt_fail(status, "cannot write %s: %s", packer->name, mbopt_last_error());
    }
    part->offset += (int64_t)part->filled;
    part->filled = 0;
    return MBOPT_OK;
}

static mbopt_status make_room(mbopt_packer *packer, mbopt_packed_part *part, size_t bytes)
{
    const mbopt_status status =
        packer->file && part->filled >= FLUSH_BYTES ? write_out(packer, part) : MBOPT_OK;
    bytes += part->filled;
    if (status != MBOPT_OK || (part->block.start && bytes <= part->block.bytes))
        return status;
    return bytes <= (size_t)mbopt_memory_limit() && mbopt_block_reserve(&part->block, bytes)
               ? MBOPT_OK
               : no_memory(packer);
}

static void *end_of(const mbopt_packed_part *part)
{
    return (char *)part->block.start + part->filled;
}

static mbopt_status append(mbopt_packer *packer, mbopt_part which, const void *bytes, size_t size)
{
    mbopt_packed_part *part = &packer->parts[which];
    const mbopt_status status = make_room(packer, part, size);
    if (status == MBOPT_OK) {
        memcpy(end_of(part), bytes, size);
        part->filled += size;
    }
    return status;
}

/* The entry's feature, or -1. */
static int64_t feature_of(const mbopt_packer *packer, const mbopt_rows *rows, int64_t row,
                          int64_t entry)
{
    const int64_t feature = mbopt_entry_column(rows, row, entry) + packer->shift;
    return feature >= 0 && feature < packer->form.features ? feature : -1;
}

static mbopt_status add_sparsely(mbopt_packer *packer, mbopt_rows rows, int64_t row)
{
    mbopt_packed_part *columns = &packer->parts[MBOPT_PART_COLUMNS];
    mbopt_packed_part *values = &packer->parts[MBOPT_PART_VALUES];
    const int64_t length = mbopt_row_length(&rows, row);
    mbopt_status status = make_room(packer, columns, length * sizeof(int32_t));
    if (status == MBOPT_OK)
        status = make_room(packer, values, length * sizeof(float));
    if (status != MBOPT_OK)
        return status;
    int32_t *to_columns = end_of(columns);
    float *to_values = end_of(values);
    int64_t kept = 0;
    for (int64_t k = 0; k < length; k++) {
        to_columns[kept] = (int32_t)feature_of(packer, &rows, row, k);
        to_values[kept] = mbopt_entry_value(&rows, row, k);
        kept += to_columns[kept] >= 0 && to_values[kept] != 0;
    }
    columns->filled += kept * sizeof(int32_t);
    values->filled += kept * sizeof(float);
    packer->entries += kept;
    return append(packer, MBOPT_PART_STARTS, &packer->entries, sizeof packer->entries);
}

static size_t dense_row_bytes(mbopt_form form)
{
    return form.features * mbopt_element_bytes(form.element);
}

static mbopt_status add_densely(mbopt_packer *packer, mbopt_rows rows, int64_t row)
{
    const mbopt_form form = packer->form;
    const size_t bytes = dense_row_bytes(form);
    if (!rows.starts && rows.element == form.element && rows.features == form.features &&
        !packer->shift)
        return append(packer, MBOPT_PART_VALUES, mbopt_row_start(&rows, row), bytes);
    mbopt_packed_part *values = &packer->parts[MBOPT_PART_VALUES];
    const mbopt_status status = make_room(packer, values, bytes);
    if (status != MBOPT_OK)
        return status;
    void *to = memset(end_of(values), 0, bytes);
    for (int64_t k = 0, length = mbopt_row_length(&rows, row); k < length; k++) {
        const int64_t feature = feature_of(packer, &rows, row, k);
        if (feature >= 0)
            mbopt_element_store(form.element, to, feature, mbopt_entry_value(&rows, row, k));
    }
    values->filled += bytes;
    return MBOPT_OK;
}

/* Counted within the batch. */
static mbopt_range wanted_of(const mbopt_packer *packer, const mbopt_data *batch)
{
    return (mbopt_range){mbopt_max(packer->wanted.first - batch->rows_before, 0),
                         mbopt_min(packer->wanted.end - batch->rows_before, batch->rows.count)};
}

/* Dense rows in memory get their room at once, since growing takes half as much again. */
static mbopt_status start_rows(mbopt_packer *packer)
{
    if (packer->form.is_sparse)
        return append(packer, MBOPT_PART_STARTS, &packer->entries, sizeof packer->entries);
    size_t bytes;
    if (packer->file)
        return MBOPT_OK;
    if (__builtin_mul_overflow(packer->wanted.end - packer->wanted.first,
                               dense_row_bytes(packer->form), &bytes))
        return no_memory(packer);
    return make_room(packer, &packer->parts[MBOPT_PART_VALUES], bytes);
}

mbopt_status mbopt_packer_add_rows(mbopt_packer *packer, const mbopt_data *batch)
{
    const mbopt_range own = wanted_of(packer, batch);
    if (own.first >= own.end)
        return MBOPT_OK;
    mbopt_status status = mbopt_elements_check(batch, packer->form.element);
    if (status == MBOPT_OK && packer->rows == 0)
        status = start_rows(packer);
    for (int64_t i = own.first; i < own.end && status == MBOPT_OK; i++)
        status = (packer->form.is_sparse ? add_sparsely : add_densely)(packer, batch->rows, i);
    packer->rows += own.end - own.first;
    return status == MBOPT_OK && packer->on_rows ? packer->on_rows(packer->rows, packer->context)
                                                 : status;
}

mbopt_status mbopt_packer_add_column(mbopt_packer *packer, mbopt_part part, const mbopt_data *batch,
                                     const void *column)
{
    const mbopt_range own = wanted_of(packer, batch);
    return own.first < own.end ? append(packer, part, (const uint32_t *)column + own.first,
                                        (own.end - own.first) * sizeof(uint32_t))
                               : MBOPT_OK;
}

mbopt_status mbopt_packer_flush(mbopt_packer *packer)
{
    mbopt_status status = MBOPT_OK;
    for (int part = 0; part < MBOPT_PARTS && status == MBOPT_OK; part++)
        status = write_out(packer, &packer->parts[part]);
    return status;
}

static mbopt_block take_block(mbopt_packer *packer, mbopt_part part)
{
    const mbopt_block block = packer->parts[part].block;
    packer->parts[part] = (mbopt_packed_part){0};
    return block;
}

static void give_rows(mbopt_packer *packer, mbopt_data *data)
{
    const mbopt_form form = packer->form;
    data->owned = (mbopt_row_arrays){take_block(packer, MBOPT_PART_STARTS),
                                     take_block(packer, MBOPT_PART_COLUMNS),
                                     take_block(packer, MBOPT_PART_VALUES)};
    data->rows = form.is_sparse ? mbopt_sparse_finish(&data->owned, packer->rows, form.features)
                                : (mbopt_rows){data->owned.values.start, form.element, packer->rows,
                                               form.features, .stride = form.features};
    data->rows_before = packer->wanted.first;
}

mbopt_status mbopt_packer_give(mbopt_packer *packer, mbopt_data *data)
{
    if (packer->rows)
        give_rows(packer, data);
    const mbopt_packed_part *labels = &packer->parts[MBOPT_PART_LABELS];
    const mbopt_packed_part *weights = &packer->parts[MBOPT_PART_WEIGHTS];
    if (weights->filled) {
        free(data->weights);
        if (!(data->weights = malloc(weights->filled)))
            return no_memory(packer);
        memcpy(data->weights, weights->block.start, weights->filled);
    }
    return labels->filled
               ? mbopt_labels_set_rows(data->labels, labels->block.start, data->rows.count)
               : MBOPT_OK;
}

void mbopt_packer_free(mbopt_packer *packer)
{
    for (int part = 0; part < MBOPT_PARTS; part++)
        mbopt_block_free(&packer->parts[part].block);
}
