/* The one descriptor through which every back end reads rows, wherever they live. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "math/halves.h"

typedef enum { MBOPT_FLOAT32, MBOPT_UINT8, MBOPT_BFLOAT16 } mbopt_element;

/* Calls an inline `function` with the element as a constant, so that each gets its own loops. */
#define MBOPT_FOR_ELEMENT(function, element, ...)                                                  \
    ((element) == MBOPT_FLOAT32 ? function(MBOPT_FLOAT32, __VA_ARGS__)                             \
     : (element) == MBOPT_UINT8 ? function(MBOPT_UINT8, __VA_ARGS__)                               \
                                : function(MBOPT_BFLOAT16, __VA_ARGS__))

/* Row indices travel as 32 bits, which is an eighth of a narrow row's traffic and not a quarter. */
typedef uint32_t mbopt_row_id;
#define MBOPT_MAX_ROWS INT64_C(4294967295)
#define MBOPT_MAX_FEATURES INT64_C(2147483647)

typedef struct {
    const void *values;
    mbopt_element element;
    int64_t count, features;
    int64_t stride; /* in elements */
    bool on_card;   /* then the host can read them only through data/card_rows.h */
    int card;
    bool is_mapped; /* from a file, so reading a row may wait for the disk */

    /* NULL unless the rows are sparse. Row i then has the float32 `values` from starts[i] to
     * starts[i + 1] - 1, by rising column, with none twice. They are in host memory. */
    const int64_t *starts;
    const int32_t *columns;
} mbopt_rows;

typedef struct {
    float lowest, highest;
    double mean, variance;
} mbopt_column;

MBOPT_INLINE size_t mbopt_element_bytes(mbopt_element element)
{
    return element == MBOPT_UINT8 ? 1 : element == MBOPT_BFLOAT16 ? 2 : sizeof(float);
}

MBOPT_INLINE float mbopt_element_value(mbopt_element element, const void *values, int64_t index)
{
    if (element == MBOPT_FLOAT32)
        return ((const float *)values)[index];
    return element == MBOPT_UINT8 ? (float)((const uint8_t *)values)[index]
                                  : mbopt_from_bf16(((const uint16_t *)values)[index]);
}

MBOPT_INLINE int64_t mbopt_entry_count(const mbopt_rows *rows)
{
    return rows->starts ? rows->starts[rows->count] - rows->starts[0]
                        : rows->count * rows->features;
}

/* The next three are for dense rows. This one leaves out any gap up to the next row. */
MBOPT_INLINE int64_t mbopt_row_bytes(const mbopt_rows *rows)
{
    return rows->features * (int64_t)mbopt_element_bytes(rows->element);
}

MBOPT_INLINE const void *mbopt_row_start(const mbopt_rows *rows, int64_t row)
{
    return (const char *)rows->values + row * rows->stride * mbopt_element_bytes(rows->element);
}

MBOPT_INLINE float mbopt_row_value(const mbopt_rows *rows, int64_t row, int64_t feature)
{
    return mbopt_element_value(rows->element, mbopt_row_start(rows, row), feature);
}

/* `count` of the rows, from `first`. */
MBOPT_INLINE mbopt_rows mbopt_rows_from(const mbopt_rows *rows, int64_t first, int64_t count)
{
    mbopt_rows some = *rows;
    some.count = count;
    if (rows->starts)
        some.starts += first;
    else
        some.values = mbopt_row_start(rows, first);
    return some;
}

/* A row of either kind, as a list. A dense row lists every column. */
MBOPT_INLINE int64_t mbopt_row_length(const mbopt_rows *rows, int64_t row)
{
    return rows->starts ? rows->starts[row + 1] - rows->starts[row] : rows->features;
}

MBOPT_INLINE int64_t mbopt_entry_column(const mbopt_rows *rows, int64_t row, int64_t entry)
{
    return rows->starts ? rows->columns[rows->starts[row] + entry] : entry;
}

MBOPT_INLINE float mbopt_entry_value(const mbopt_rows *rows, int64_t row, int64_t entry)
{
    return rows->starts ? ((const float *)rows->values)[rows->starts[row] + entry]
                        : mbopt_row_value(rows, row, entry);
}
