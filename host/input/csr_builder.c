#include "input/csr_builder.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "data/storage.h"
#include "model/model.h"

enum {
    MEGABYTE = 1000000,
    HUGE_PAGE_ENTRIES = 1 << 19,
    MOST_ENTRIES_AHEAD = 4 * HUGE_PAGE_ENTRIES
};

mbopt_csr_builder mbopt_csr_builder_start(mbopt_data *data, const mbopt_read_options *options,
                                          const mbopt_sink *sink)
{
    const mbopt_model *model = options->model;
    const mbopt_data *whole = sink ? sink->whole : NULL;
    const int32_t base = whole ? whole->index_base : model ? model->index_base : 1;
    const int64_t features = whole ? whole->rows.features : model ? model->features : 0;
    return (mbopt_csr_builder){
        .data = data,
        .width = {base, (int32_t)(base - 1 + features)},
        .is_fixed = whole || model,
        .must_fit_densely =
            options->storage == MBOPT_STORAGE_DENSE && !(sink && mbopt_sink_is_pass(sink)),
        .memory_limit = mbopt_memory_limit(),
        .moving = PTHREAD_RWLOCK_INITIALIZER,
    };
}

static int64_t feature_count(const mbopt_csr_builder *builder)
{
    return (int64_t)builder->width.highest + 1 - builder->width.lowest;
}

mbopt_entries mbopt_csr_builder_held(const mbopt_csr_builder *builder)
{
    const mbopt_row_arrays *arrays = &builder->data->owned;
    return (mbopt_entries){(int32_t *)arrays->columns.start + builder->entries,
                           (float *)arrays->values.start + builder->entries, builder->held};
}

static bool make_room(mbopt_csr_builder *builder, int64_t rows, int64_t entries)
{
    mbopt_row_arrays *arrays = &builder->data->owned;
    if (mbopt_sparse_has_room(arrays, rows, entries))
        return true;
    pthread_rwlock_wrlock(&builder->moving);
    const bool has_room = mbopt_sparse_reserve(arrays, rows, entries);
    pthread_rwlock_unlock(&builder->moving);
    return has_room;
}

/* Makes room for one more row, of `count` entries. */
static mbopt_status reserve(mbopt_csr_builder *builder, int64_t count, int64_t line)
{
    const int64_t rows = builder->rows + 1, entries = builder->entries + count;
    const int64_t bytes = mbopt_sparse_bytes(rows, entries);
    const int64_t wanted = entries + mbopt_min(entries / 16, MOST_ENTRIES_AHEAD);
    if (bytes <= builder->memory_limit && make_room(builder, rows, wanted)) {
        atomic_store_explicit(&builder->wanted, wanted, memory_order_relaxed);
        return MBOPT_OK;
    }
    return mbopt_fail(MBOPT_ERR_MEMORY,
                      "%s: line %" PRId64 ": no memory for %" PRId64 " rows with %" PRId64
                      " non-zeros, which take %" PRId64 " MB",
                      builder->data->name, line, rows, entries, bytes / MEGABYTE);
}

void mbopt_csr_builder_touch_ahead(mbopt_csr_builder *builder)
{
    int64_t first = builder->touched;
    if (first + HUGE_PAGE_ENTRIES > builder->wanted ||
        !atomic_compare_exchange_strong(&builder->touched, &first, first + HUGE_PAGE_ENTRIES))
        return;
    const mbopt_row_arrays *arrays = &builder->data->owned;
    pthread_rwlock_rdlock(&builder->moving);
    mbopt_block_touch(&arrays->columns, first * sizeof(int32_t),
                      HUGE_PAGE_ENTRIES * sizeof(int32_t));
    mbopt_block_touch(&arrays->values, first * sizeof(float), HUGE_PAGE_ENTRIES * sizeof(float));
    pthread_rwlock_unlock(&builder->moving);
}

/* `from` may be `to` itself. */
static void copy_entries(const mbopt_entries *from, int32_t index_base, const mbopt_entries *to)
{
    memmove(to->columns, from->columns, from->count * sizeof *to->columns);
    memmove(to->values, from->values, from->count * sizeof *to->values);
    for (int64_t k = 0; k < from->count; k++)
        to->columns[k] -= index_base;
}

mbopt_status mbopt_csr_builder_hold(mbopt_csr_builder *builder, const mbopt_entries *part,
                                    int64_t line)
{
    const mbopt_status status = reserve(builder, builder->held + part->count, line);
    if (status != MBOPT_OK)
        return status;
    const mbopt_entries held = mbopt_csr_builder_held(builder);
    copy_entries(part, 0, &(mbopt_entries){held.columns + held.count, held.values + held.count, 0});
    builder->held += part->count;
    return MBOPT_OK;
}

static void widen(mbopt_csr_builder *builder, const mbopt_sparse_row *row)
{
    if (row->spelt.lowest < builder->width.lowest) { /* the first index 0 */
        int32_t *columns = builder->data->owned.columns.start;
        for (int64_t k = 0; k < builder->entries; k++)
            columns[k]++;
        builder->width.lowest = 0;
        if (!builder->data->widest_line)
            builder->data->widest_line = row->line;
    }
    if (row->spelt.highest > builder->width.highest) {
        builder->width.highest = row->spelt.highest;
        builder->data->widest_line = row->line;
    }
}

/* For the rows so far and one more. */
static mbopt_status check_shape(const mbopt_csr_builder *builder, int64_t line)
{
    const mbopt_data *data = builder->data;
    const int64_t rows = builder->rows + 1, features = feature_count(builder);
    if (data->rows_before + rows > MBOPT_MAX_ROWS || features > MBOPT_MAX_FEATURES)
        return mbopt_fail(MBOPT_ERR_DATA,
                          "%s: line %" PRId64 ": over the limit of %" PRId64 " rows or %" PRId64
                          " features",
                          data->name, line, MBOPT_MAX_ROWS, MBOPT_MAX_FEATURES);
    const int64_t float_bytes = sizeof(float);
    if (!builder->must_fit_densely || rows * features <= builder->memory_limit / float_bytes)
        return MBOPT_OK;
    mbopt_set_error("%s: line %" PRId64 ": %" PRId64 " rows of %" PRId64 " features take %" PRId64
                    " MB under --storage dense, and there are %" PRId64 " MB of memory",
                    data->name, line, rows, features, rows * features / (MEGABYTE / float_bytes),
                    builder->memory_limit / MEGABYTE);
    if (data->widest_line)
        mbopt_set_error("%s; the width comes from index %" PRId32 " on line %" PRId64,
                        mbopt_last_error(), builder->width.highest, data->widest_line);
    return MBOPT_ERR_MEMORY;
}

mbopt_status mbopt_csr_builder_add(mbopt_csr_builder *builder, const mbopt_sparse_row *row)
{
    if (!builder->is_fixed)
        widen(builder, row);
    mbopt_status status = check_shape(builder, row->line);
    if (status == MBOPT_OK)
        status = reserve(builder, row->entries.count, row->line);
    if (status != MBOPT_OK)
        return status;
    const mbopt_entries place = mbopt_csr_builder_held(builder);
    copy_entries(&row->entries, builder->width.lowest, &place);
    builder->held = 0;
    builder->entries += row->entries.count;
    ((int64_t *)builder->data->owned.starts.start)[++builder->rows] = builder->entries;
    return MBOPT_OK;
}

static void describe(const mbopt_csr_builder *builder)
{
    mbopt_data *data = builder->data;
    if (builder->rows)
        data->rows = mbopt_sparse_finish(&data->owned, builder->rows, feature_count(builder));
    data->index_base = builder->width.lowest;
}

mbopt_status mbopt_csr_builder_hand_over(mbopt_csr_builder *builder, const mbopt_sink *sink)
{
    describe(builder);
    builder->rows = builder->entries = 0;
    builder->wanted = 0;
    builder->touched = 0;
    return mbopt_sink_take(sink, builder->data);
}

mbopt_status mbopt_csr_builder_finish(const mbopt_csr_builder *builder)
{
    const mbopt_data *data = builder->data;
    if (data->rows_before + builder->rows == 0)
        return mbopt_fail(MBOPT_ERR_DATA, "%s has no rows", data->name);
    if (feature_count(builder) == 0)
        return mbopt_fail(MBOPT_ERR_DATA,
                          "%s has no features; a LIBSVM line is a label, then index:value pairs",
                          data->name);
    describe(builder);
    return MBOPT_OK;
}
