#include "data/move.h"

#include <inttypes.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "data/labels.h"

/* The rows whose entry in `chosen` equals `side`. */
typedef struct {
    const bool *chosen;
    bool side;
    int64_t count;
} part;

static part part_of(const mbopt_rows *rows, const bool *chosen, bool side)
{
    part own = {chosen, side, 0};
    for (int64_t i = 0; i < rows->count; i++)
        own.count += chosen[i] == side;
    return own;
}

/* Gives `to` memory of its own for a part of the rows. */
static bool make_room(const mbopt_rows *rows, part own, mbopt_data *to)
{
    const size_t bytes = own.count * mbopt_row_bytes(rows);
    to->rows = *rows;
    to->rows.values = mbopt_pages_alloc(bytes);
    to->owned_bytes = to->rows.values ? bytes : 0;
    return to->rows.values;
}

/* `to` may have the same arrays as `from`. */
static void fill(const mbopt_data *from, part own, mbopt_data *to)
{
    const mbopt_rows rows = from->rows;
    const int64_t bytes = mbopt_row_bytes(&rows);
    for (int64_t i = 0, next = 0; i < rows.count; i++) {
        if (own.chosen[i] != own.side)
            continue;
        memmove((char *)to->rows.values + next * bytes, mbopt_row_start(&rows, i), bytes);
        to->labels->rows[next++] = from->labels->rows[i];
    }
    to->rows.stride = rows.features;
    to->rows.count = to->labels->count = own.count;
}

static void release_spare_room(mbopt_data *data)
{
    const size_t bytes = data->rows.count * mbopt_row_bytes(&data->rows);
    void *values = mbopt_pages_resize((void *)data->rows.values, data->owned_bytes, bytes);
    if (values) {
        data->rows.values = values;
        data->owned_bytes = bytes;
    }
}

mbopt_status mbopt_data_move_rows(mbopt_data *data, const bool *chosen, mbopt_data **moved)
{
    const part going = part_of(&data->rows, chosen, true);
    const part staying = part_of(&data->rows, chosen, false);
    mbopt_data rest = *data;
    mbopt_status status = mbopt_data_create(data->name, moved);
    if (!status)
        status = mbopt_labels_create_like(data->labels, going.count, &(*moved)->labels);
    if (!status && !(make_room(&data->rows, going, *moved) &&
                     (data->owned_bytes || make_room(&data->rows, staying, &rest))))
        status = mbopt_fail(MBOPT_ERR_MEMORY, "%s: no memory to move %" PRId64 " rows", data->name,
                            going.count);
    if (status) {
        mbopt_data_free(*moved);
        *moved = NULL;
        return status;
    }
    (*moved)->index_base = data->index_base;
    fill(data, going, *moved);
    fill(data, staying, &rest);
    release_spare_room(&rest);
    *data = rest;
    return MBOPT_OK;
}
