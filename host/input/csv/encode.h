/* Turns a table's cells into features: means for missing numbers, and 0/1 for categories. */
#pragma once

#include "input/csv/table.h"

typedef struct {
    int64_t numbers, categories;
} mbopt_missing_cells;

/* Moves the rows so far to the data, by its recipe if it has one, and adds to `missing`. They are
 * dense if no column is of text. */
mbopt_status mbopt_table_encode(mbopt_table *table, mbopt_missing_cells *missing);
