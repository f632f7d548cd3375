#include "data/elements.h"

#include <inttypes.h>
#include <math.h>

#include "core/error.h"
#include "core/memory.h"
#include "data/storage.h"

enum { PIECE = 1024 }; /* values; loops over a piece have no early exit, so that they vectorise */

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
            misfits += !mbopt_element_fits(element, piece[i]);
        for (int i = 0; misfits && i < count; i++)
            if (!mbopt_element_fits(element, piece[i]))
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

static int64_t first_misfit(const mbopt_rows *rows, mbopt_element element)
{
    return element == rows->element || element == MBOPT_FLOAT32
               ? -1
               : MBOPT_FOR_ELEMENT(find_misfit, element, rows);
}

bool mbopt_elements_are_bytes(const mbopt_rows *rows)
{
    return first_misfit(rows, MBOPT_UINT8) < 0;
}

mbopt_status mbopt_elements_check(const mbopt_data *data, mbopt_element element)
{
    const int64_t misfit = first_misfit(&data->rows, element);
    return misfit < 0 ? MBOPT_OK : refuse(data, element, misfit);
}

mbopt_status mbopt_element_choose(const mbopt_data *data, mbopt_element_type type,
                                  mbopt_element *element)
{
    *element = mbopt_element_of(type);
    if (type != MBOPT_ELEMENT_AUTO)
        return mbopt_elements_check(data, *element);
    *element = data->owned.values.start && mbopt_bytes_pay(data->rows.features) &&
                       mbopt_elements_are_bytes(&data->rows)
                   ? MBOPT_UINT8
                   : data->rows.element;
    return MBOPT_OK;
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
    return mbopt_element_type_of(data->rows.element);
}
