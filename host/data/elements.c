#include "data/elements.h"

#include <inttypes.h>
#include <math.h>

#include "core/error.h"
#include "core/memory.h"
#include "data/storage.h"

enum { PIECE = 1024 }; /* values; loops over a piece have no early exit, so that they vectorise */

MBOPT_INLINE bool fits(mbopt_element element, float value)
{
    if (element == MBOPT_UINT8) /* from 2^23 on, floats are whole */
        return (value >= 0.0f) & (value <= 255.0f) & (value + 0x1p23f - 0x1p23f == value);
    return element == MBOPT_FLOAT32 || !(fabsf(value) >= 0x1.ffp127f);
}

MBOPT_INLINE void widen(mbopt_element element, const void *from, int64_t first, int count,
                        float *to)
{
    for (int i = 0; i < count; i++)
        to[i] = mbopt_element_value(element, from, first + i);
}

MBOPT_INLINE void narrow(mbopt_element element, const float *from, int count, void *to,
                         int64_t first)
{
    for (int i = 0; i < count; i++)
        mbopt_element_store(element, to, first + i, from[i]);
}

/* Returns how many of the entries from `first` it took. */
static int fetch_piece(const mbopt_rows *rows, int64_t first, float piece[PIECE])
{
    const int count = (int)mbopt_min(PIECE, mbopt_entry_count(rows) - first);
    MBOPT_FOR_ELEMENT(widen, rows->element, rows->values,
                      first + (rows->starts ? rows->starts[0] : 0), count, piece);
    return count;
}

/* The first entry that does not fit, or -1. */
MBOPT_INLINE int64_t find_misfit(mbopt_element element, const mbopt_rows *rows)
{
    for (int64_t first = 0; first < mbopt_entry_count(rows); first += PIECE) {
        float piece[PIECE];
        const int count = fetch_piece(rows, first, piece);
        int misfits = 0;
        for (int i = 0; i < count; i++)
            misfits += !fits(element, piece[i]);
        for (int i = 0; misfits && i < count; i++)
            if (!fits(element, piece[i]))
                return first + i;
    }
    return -1;
}

static mbopt_status refuse(const mbopt_data *data, mbopt_element element, int64_t entry)
{
    const mbopt_rows *rows = &data->rows;
    int64_t row = 0;
    for (; entry >= mbopt_row_length(rows, row); row++)
        entry -= mbopt_row_length(rows, row);
    return mbopt_fail(
        MBOPT_ERR_DATA, "%s: row %" PRId64 ", feature %" PRId64 " (counted from 1) is %.9g, %s",
        data->name, data->rows_before + row + 1, mbopt_entry_column(rows, row, entry) + 1,
        mbopt_entry_value(rows, row, entry),
        element == MBOPT_UINT8 ? "but --element uint8 takes only whole numbers from 0 to 255"
                               : "which is too large for --element bf16");
}

mbopt_status mbopt_element_choose(const mbopt_data *data, mbopt_element_type type,
                                  mbopt_element *element)
{
    const mbopt_rows *rows = &data->rows;
    const bool is_free = type == MBOPT_ELEMENT_AUTO;
    const mbopt_element wanted = is_free ? MBOPT_UINT8 : mbopt_element_of(type);
    *element = rows->element;
    if (wanted == rows->element || (is_free && !data->owned.values.start))
        return MBOPT_OK;
    const int64_t misfit =
        wanted == MBOPT_FLOAT32 ? -1 : MBOPT_FOR_ELEMENT(find_misfit, wanted, rows);
    if (misfit < 0)
        *element = wanted;
    return misfit < 0 || is_free ? MBOPT_OK : refuse(data, wanted, misfit);
}

bool mbopt_elements_change(mbopt_data *data, mbopt_element element)
{
    const mbopt_rows old = data->rows;
    const int64_t entries = mbopt_entry_count(&old);
    const int64_t bytes = entries * (int64_t)mbopt_element_bytes(element);
    const bool in_place = old.values == data->owned.values.start &&
                          mbopt_element_bytes(element) < mbopt_element_bytes(old.element);
    mbopt_block values = in_place ? data->owned.values : (mbopt_block){0};
    if (bytes > mbopt_memory_limit() || !mbopt_block_reserve(&values, bytes))
        return false;
    for (int64_t first = 0; first < entries; first += PIECE) {
        float piece[PIECE];
        const int count = fetch_piece(&old, first, piece);
        MBOPT_FOR_ELEMENT(narrow, element, piece, count, values.start, first);
    }
    mbopt_block_shed(&values, bytes);
    if (!in_place)
        mbopt_row_arrays_free(&data->owned);
    mbopt_mapping_close(&data->mapped);
    data->owned.values = values;
    data->rows =
        (mbopt_rows){values.start, element, old.count, old.features, .stride = old.features};
    return true;
}

mbopt_element_type mbopt_data_element(const mbopt_data *data)
{
    return data->rows.element == MBOPT_UINT8      ? MBOPT_ELEMENT_UINT8
           : data->rows.element == MBOPT_BFLOAT16 ? MBOPT_ELEMENT_BF16
                                                  : MBOPT_ELEMENT_FLOAT32;
}
