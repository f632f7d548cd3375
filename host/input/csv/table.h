/* Gathers parsed rows in order. A cell takes four bytes, whether it is a number or a category. */
#pragma once

#include "core/error.h"
#include "core/threads.h"
#include "data/data.h"
#include "input/csv/parser.h"

/* A category's cell holds its id, or this if training never saw it. A missing cell holds NaN. */
#define MBOPT_UNSEEN_CATEGORY (-1.0f)

/* How often something happened, and where it first did. */
typedef struct {
    int64_t count, line;
    int32_t column;
    mbopt_excerpt cell;
} mbopt_sighting;

/* An input column. */
typedef struct {
    int32_t column; /* in the file */
    mbopt_column_role role;
    bool is_undecided;
    int32_t categories;
    int64_t numbers, words; /* among its cells, if it is of text */
    int64_t first_word_line;
    int32_t first_word; /* a category */
} mbopt_slot;

typedef struct {
    const mbopt_layout *layout;
    mbopt_data *data; /* which gets the labels, if it has room for them */
    mbopt_slot *slots;
    double *sums;      /* [2][slots]: of the cells that are not missing, and then their counts */
    mbopt_block cells; /* float [rows][slots] */
    int64_t rows, memory_limit;

    mbopt_dictionary categories; /* grouped by slot; a model's come in the order of its features */
    mbopt_block kinds;           /* for each, a byte that holds its mbopt_cell_kind */
    mbopt_block ranks;  /* for each, an int32_t: its place in the recipe, once there is one */
    int64_t name_bytes; /* of the features so far */

    int64_t empty_rows;
    mbopt_sighting dressed, unseen;
    float first_dressed;
} mbopt_table;

/* Free the table even after a failure. */
mbopt_status mbopt_table_start(const mbopt_layout *layout, mbopt_data *data, mbopt_table *table);
void mbopt_table_free(mbopt_table *table);

/* `line` is the one on which the parsed text starts. */
mbopt_status mbopt_table_add(mbopt_table *table, const mbopt_parsed_rows *parsed, int64_t line);

static inline float *mbopt_table_row(const mbopt_table *table, int64_t row)
{
    return (float *)table->cells.start + row * table->layout->slots;
}

/* For a pass over the rows. */
static inline int mbopt_table_threads(const mbopt_table *table)
{
    enum { CELLS_TO_WAKE = 1 << 18 };
    return (int)mbopt_min(mbopt_thread_limit(table->layout->options->threads),
                          1 + table->rows * table->layout->slots / CELLS_TO_WAKE);
}

static inline mbopt_status mbopt_table_no_memory(const mbopt_table *table)
{
    return mbopt_fail(MBOPT_ERR_MEMORY, "%s: no memory for its features", table->layout->file);
}

/* Fails with "FILE: line N, column 'NAME': 'CELL' " and then `problem`. */
mbopt_status mbopt_table_reject(const mbopt_table *table, int64_t line, int32_t column,
                                mbopt_cell cell, const char *problem);

#define MBOPT_STRAY_WORD                                                                           \
    "is not a number, as most of its column is; correct it, or use --text-columns or "             \
    "--ignore-columns"
