#include "data/move.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "data/finite.h"
#include "data/labels.h"
#include "data/recipe.h"
#include "data/storage.h"

/* The rows whose entry in `chosen` equals `side`. */
typedef struct {
    const bool *chosen;
    bool side;
    int64_t count, entries;
} part;

static part part_of(const mbopt_rows *rows, const bool *chosen, bool side)
{
    part own = {chosen, side, 0, 0};
    for (int64_t i = 0; i < rows->count; i++)
        if (chosen[i] == side) {
            own.count++;
            own.entries += mbopt_row_length(rows, i);
        }
    return own;
}

static mbopt_status no_memory(const mbopt_data *data, part own)
{
    return mbopt_fail(MBOPT_ERR_MEMORY, "%s: no memory to move %" PRId64 " rows", data->name,
                      own.count);
}

static mbopt_status reserve(const mbopt_data *data, part own, size_t bytes, mbopt_block *block)
{
    if (!mbopt_rows_outgrow_memory(&data->rows))
        return mbopt_block_reserve(block, bytes) ? MBOPT_OK : no_memory(data, own);
    block->bytes = bytes + 1;
    return mbopt_scratch_pages(block->bytes, &block->start);
}

static mbopt_status make_room(const mbopt_data *data, part own, mbopt_row_arrays *arrays)
{
    if (!data->rows.starts)
        return reserve(data, own, own.count * mbopt_row_bytes(&data->rows), &arrays->values);
    mbopt_status status = reserve(data, own, (own.count + 1) * sizeof(int64_t), &arrays->starts);
    if (!status)
        status = reserve(data, own, own.entries * sizeof(int32_t), &arrays->columns);
    return status ? status : reserve(data, own, own.entries * sizeof(float), &arrays->values);
}

static mbopt_rows fill_dense(mbopt_rows rows, part own, mbopt_block *values)
{
    const int64_t bytes = mbopt_row_bytes(&rows);
    for (int64_t i = 0, next = 0; i < rows.count; i++)
        if (own.chosen[i] == own.side)
            memmove((char *)values->start + next++ * bytes, mbopt_row_start(&rows, i), bytes);
    mbopt_block_shed(values, own.count * bytes);
    return (mbopt_rows){values->start, rows.element, own.count, rows.features,
                        .stride = rows.features};
}

static mbopt_rows fill_sparse(mbopt_rows rows, part own, mbopt_row_arrays *arrays)
{
    int64_t *starts = arrays->starts.start, next = 0;
    int32_t *columns = arrays->columns.start;
    float *values = arrays->values.start;
    for (int64_t i = 0, end = rows.starts[0]; i < rows.count; i++) {
        const int64_t first = end, to = starts[next];
        end = rows.starts[i + 1];
        if (own.chosen[i] != own.side)
            continue;
        memmove(columns + to, rows.columns + first, (end - first) * sizeof *columns);
        memmove(values + to, (const float *)rows.values + first, (end - first) * sizeof *values);
        starts[++next] = to + end - first;
    }
    return mbopt_sparse_finish(arrays, own.count, rows.features);
}

/* `to` may be `from` itself. */
static void fill(const mbopt_data *from, part own, mbopt_data *to)
{
    const mbopt_rows rows = from->rows;
    const bool is_on_disk = mbopt_rows_outgrow_memory(&rows);
    for (int64_t i = 0, next = 0; i < rows.count; i++) {
        if (own.chosen[i] != own.side)
            continue;
        if (from->weights)
            to->weights[next] = from->weights[i];
        to->labels->rows[next++] = from->labels->rows[i];
    }
    to->labels->count = own.count;
    to->rows =
        rows.starts ? fill_sparse(rows, own, &to->owned) : fill_dense(rows, own, &to->owned.values);
    to->rows.is_mapped = is_on_disk;
}

mbopt_status mbopt_data_move_rows(mbopt_data *data, const bool *chosen, mbopt_data **moved)
{
    const part going = part_of(&data->rows, chosen, true);
    const part staying = part_of(&data->rows, chosen, false);
    const bool is_borrowed = !data->owned.values.start;
    mbopt_row_arrays other = {0}; /* the copy of those that stay, and then what it replaces */
    mbopt_status status = mbopt_data_create(data->name, moved);
    if (!status && data->mapped.start) /* while rows still have their numbers in the file */
        status = mbopt_data_check_finite(data, 0, data->rows.count);
    if (!status)
        status = mbopt_labels_create_like(data->labels, going.count, &(*moved)->labels);
    if (!status && data->weights &&
        !((*moved)->weights = malloc((going.count + 1) * sizeof *data->weights)))
        status = no_memory(data, going);
    if (!status)
        status = make_room(data, going, &(*moved)->owned);
    if (!status && is_borrowed)
        status = make_room(data, staying, &other);
    if (status) {
        mbopt_row_arrays_free(&other);
        mbopt_data_free(*moved);
        *moved = NULL;
        return status;
    }
    (*moved)->index_base = data->index_base;
    (*moved)->recipe = mbopt_recipe_share(data->recipe);
    fill(data, going, *moved);
    if (is_borrowed) {
        const mbopt_row_arrays copy = other;
        other = data->owned;
        data->owned = copy;
    }
    fill(data, staying, data);
    mbopt_row_arrays_free(&other);
    mbopt_mapping_close(&data->mapped);
    return MBOPT_OK;
}
