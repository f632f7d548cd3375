#include "data/move.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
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

static bool make_room(const mbopt_rows *rows, part own, mbopt_row_arrays *arrays)
{
    return rows->starts ? mbopt_sparse_reserve(arrays, own.count, own.entries)
                        : mbopt_block_reserve(&arrays->values, own.count * mbopt_row_bytes(rows));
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
}

mbopt_status mbopt_data_move_rows(mbopt_data *data, const bool *chosen, mbopt_data **moved)
{
    const part going = part_of(&data->rows, chosen, true);
    const part staying = part_of(&data->rows, chosen, false);
    const bool is_borrowed = !data->owned.values.start;
    mbopt_status status = mbopt_data_create(data->name, moved);
    if (!status)
        status = mbopt_labels_create_like(data->labels, going.count, &(*moved)->labels);
    if (!status && data->weights)
        (*moved)->weights = malloc((going.count + 1) * sizeof *data->weights);
    if (!status && !((!data->weights || (*moved)->weights) &&
                     make_room(&data->rows, going, &(*moved)->owned) &&
                     (!is_borrowed || make_room(&data->rows, staying, &data->owned))))
        status = mbopt_fail(MBOPT_ERR_MEMORY, "%s: no memory to move %" PRId64 " rows", data->name,
                            going.count);
    if (status) {
        if (is_borrowed)
            mbopt_row_arrays_free(&data->owned);
        mbopt_data_free(*moved);
        *moved = NULL;
        return status;
    }
    (*moved)->index_base = data->index_base;
    (*moved)->recipe = mbopt_recipe_share(data->recipe);
    fill(data, going, *moved);
    fill(data, staying, data);
    mbopt_mapping_close(&data->mapped);
    return MBOPT_OK;
}
