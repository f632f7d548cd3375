#include "input/dense_builder.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "math/inline.h"
#include "model/model.h"

enum {
    ENTRY_FLOATS = sizeof(mbopt_entry) / sizeof(float),
    /* A packed row needs a run of its own, which is small only beside a row this wide. */
    LEAST_FLOATS_SAVED = 256,
    FIRST_CAPACITY = 1024,
    DENSE = -1
};

static int64_t width_of(mbopt_index_range indices)
{
    return indices.end - indices.first;
}

static int64_t stored_row_floats(const mbopt_row_run *run)
{
    return run->packed_entries == DENSE ? width_of(run->indices)
                                        : (int64_t)run->packed_entries * ENTRY_FLOATS;
}

mbopt_dense_builder mbopt_dense_builder_start(const char *name, const mbopt_model *model)
{
    const int64_t first = model ? model->index_base : 1;
    return (mbopt_dense_builder){.name = name,
                                 .indices = {first, first + (model ? model->features : 0)},
                                 .is_fixed = model != NULL,
                                 .most_floats = mbopt_memory_limit() / (int64_t)sizeof(float)};
}

void mbopt_dense_builder_free(mbopt_dense_builder *builder)
{
    mbopt_pages_free(builder->values, builder->capacity * sizeof(float));
    free(builder->runs);
}

static mbopt_status no_memory(const mbopt_dense_builder *builder)
{
    return mbopt_fail(MBOPT_ERR_MEMORY,
                      "%s: no memory for %" PRId64 " rows of %" PRId64 " features", builder->name,
                      builder->rows, width_of(builder->indices));
}

static mbopt_status check_size(const mbopt_dense_builder *builder, int64_t line)
{
    const int64_t width = width_of(builder->indices), megabyte = 1000000 / sizeof(float);
    if (builder->rows > MBOPT_MAX_ROWS || width > MBOPT_MAX_FEATURES)
        return mbopt_fail(MBOPT_ERR_DATA,
                          "%s: line %" PRId64 ": over the limit of %" PRId64 " rows or %" PRId64
                          " features",
                          builder->name, line, MBOPT_MAX_ROWS, MBOPT_MAX_FEATURES);
    if (builder->rows * width <= builder->most_floats)
        return MBOPT_OK;
    mbopt_set_error("%s: line %" PRId64 ": %" PRId64 " rows of %" PRId64 " features take %" PRId64
                    " MB, since rows are stored densely, and there are %" PRId64 " MB of memory",
                    builder->name, line, builder->rows, width, builder->rows * width / megabyte,
                    builder->most_floats / megabyte);
    if (!builder->is_fixed)
        mbopt_set_error("%s; the width comes from index %" PRId64 " on line %" PRId64,
                        mbopt_last_error(), builder->indices.end - 1, builder->widest_line);
    return MBOPT_ERR_MEMORY;
}

static bool set_capacity(mbopt_dense_builder *builder, int64_t floats)
{
    float *values = mbopt_pages_resize(builder->values, builder->capacity * sizeof(float),
                                       floats * sizeof(float));
    if (!values)
        return false;
    builder->values = values;
    builder->capacity = floats;
    return true;
}

/* Room that is never written costs only addresses. */
static bool reserve(mbopt_dense_builder *builder, int64_t floats)
{
    if (builder->values && builder->used + floats <= builder->capacity)
        return true;
    const int64_t ample = 2 * (builder->used + floats) + FIRST_CAPACITY;
    return set_capacity(builder, mbopt_min(ample, builder->most_floats));
}

static bool append_run(mbopt_dense_builder *builder, mbopt_row_run run)
{
    if (builder->run_count > 0) {
        mbopt_row_run *last = &builder->runs[builder->run_count - 1];
        /* The range only ever grows, so the same width means the same range. */
        if (run.packed_entries == DENSE && last->packed_entries == DENSE &&
            width_of(run.indices) == width_of(last->indices)) {
            last->rows++;
            return true;
        }
    }
    if (builder->run_count == builder->run_capacity) {
        const int64_t capacity = 2 * builder->run_capacity + FIRST_CAPACITY;
        mbopt_row_run *runs = realloc(builder->runs, capacity * sizeof *runs);
        if (!runs)
            return false;
        builder->runs = runs;
        builder->run_capacity = capacity;
    }
    builder->runs[builder->run_count++] = run;
    return true;
}

static void drop_unknown_features(mbopt_index_range known, mbopt_sparse_row *row)
{
    for (; row->count > 0 && row->entries[0].index < known.first; row->count--)
        row->entries++;
    while (row->count > 0 && row->entries[row->count - 1].index >= known.end)
        row->count--;
}

static void widen(mbopt_dense_builder *builder, const mbopt_sparse_row *row)
{
    if (row->entries[0].index == 0)
        builder->indices.first = 0;
    const int64_t highest = row->entries[row->count - 1].index;
    if (highest >= builder->indices.end) {
        builder->indices.end = highest + 1;
        builder->widest_line = row->line;
    }
}

static void scatter(const mbopt_entry *entries, int64_t count, int64_t first_index, float *row)
{
    for (int64_t i = 0; i < count; i++)
        row[entries[i].index - first_index] = entries[i].value;
}

mbopt_status mbopt_dense_builder_add(mbopt_dense_builder *builder, const mbopt_sparse_row *row)
{
    mbopt_sparse_row kept = *row;
    if (builder->is_fixed)
        drop_unknown_features(builder->indices, &kept);
    else if (kept.count > 0)
        widen(builder, &kept);
    builder->rows++;
    const mbopt_status status = check_size(builder, row->line);
    if (status != MBOPT_OK)
        return status;

    const bool is_packed =
        kept.count * ENTRY_FLOATS + LEAST_FLOATS_SAVED <= width_of(builder->indices);
    const mbopt_row_run run = {builder->indices, 1, is_packed ? (int32_t)kept.count : DENSE};
    if (!reserve(builder, stored_row_floats(&run)) || !append_run(builder, run))
        return no_memory(builder);
    float *place = builder->values + builder->used;
    if (run.packed_entries > 0)
        memcpy(place, kept.entries, kept.count * sizeof *kept.entries);
    else
        scatter(kept.entries, kept.count, builder->indices.first, place);
    builder->used += stored_row_floats(&run);
    if (run.packed_entries > builder->most_packed_entries)
        builder->most_packed_entries = run.packed_entries;
    return MBOPT_OK;
}

/* Beyond what was used, pages are zero already, and writing to them would make them real. */
static void clear(const mbopt_dense_builder *builder, int64_t first, int64_t end)
{
    if (end > builder->used)
        end = builder->used;
    if (first < end)
        memset(builder->values + first, 0, (end - first) * sizeof(float));
}

static void move_row(const mbopt_dense_builder *builder, const mbopt_row_run *run, int64_t from,
                     int64_t to, mbopt_entry *scratch)
{
    float *values = builder->values;
    const int64_t floats = stored_row_floats(run), end = to + width_of(builder->indices);
    if (run->packed_entries == DENSE) {
        const int64_t start = to + run->indices.first - builder->indices.first;
        if (start != from)
            memmove(values + start, values + from, floats * sizeof(float));
        clear(builder, to, start);
        clear(builder, start + floats, end);
    } else {
        memcpy(scratch, values + from, floats * sizeof(float));
        clear(builder, to, end);
        scatter(scratch, run->packed_entries, builder->indices.first, values + to);
    }
}

static bool spread_rows(mbopt_dense_builder *builder)
{
    const int64_t width = width_of(builder->indices);
    int64_t from = builder->used, to = builder->rows * width;
    if (!set_capacity(builder, to))
        return false;
    mbopt_entry *scratch = malloc((builder->most_packed_entries + 1) * sizeof *scratch);
    if (!scratch)
        return false;
    for (int64_t r = builder->run_count - 1; r >= 0; r--)
        for (uint32_t i = 0; i < builder->runs[r].rows; i++) {
            from -= stored_row_floats(&builder->runs[r]);
            to -= width;
            move_row(builder, &builder->runs[r], from, to, scratch);
        }
    free(scratch);
    return true;
}

mbopt_status mbopt_dense_builder_finish(mbopt_dense_builder *builder, mbopt_data *data)
{
    const int64_t width = width_of(builder->indices);
    if (builder->rows == 0)
        return mbopt_fail(MBOPT_ERR_DATA, "%s has no rows", builder->name);
    if (width == 0)
        return mbopt_fail(MBOPT_ERR_DATA,
                          "%s has no features; a LIBSVM line is a label, then index:value pairs",
                          builder->name);
    if (!spread_rows(builder))
        return no_memory(builder);
    data->rows = (mbopt_rows){.values = builder->values,
                              .element = MBOPT_FLOAT32,
                              .count = builder->rows,
                              .features = width,
                              .stride = width};
    data->owned_bytes = builder->capacity * sizeof(float);
    data->index_base = (int)builder->indices.first;
    builder->values = NULL;
    return MBOPT_OK;
}
