/* Seeded rows that are mostly zeros, in both forms. */
#pragma once

#include "train/fit.h"

typedef struct {
    table dense;
    int64_t *starts;
    int32_t *columns;
    float *values;
    mbopt_data *rows; /* of the three arrays */
} sparse_table;

/* Column j is in about 1 / (j + 1) of the rows. With an odd seed the first is in all of them, and
 * far from zero; with an even one, some rows are empty. If 3 divides the seed, but for 0, one row
 * has every column. */
sparse_table sparse_table_make(int64_t rows, int64_t features, int classes, uint64_t seed);
void sparse_table_free(sparse_table *data);
