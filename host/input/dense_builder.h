/* Gathers sparse rows into one dense array, whose width is known only after the last row.
 *
 * Each row is written once, at the width known so far or as its bare entries, and so never takes
 * more room than it will in the end. One pass from the back then spreads the rows out in place.
 * That is linear in time and needs no second array, and data that turns out to be too wide is
 * refused before its zeros have taken any memory. */
#pragma once

#include "data/data.h"
#include "input/sparse_row.h"

/* The indices from `first` up to but not including `end`. */
typedef struct {
    int64_t first, end;
} mbopt_index_range;

/* Neighbouring rows that were written in the same way. */
typedef struct {
    mbopt_index_range indices;
    uint32_t rows;
    int32_t packed_entries; /* of its one row; -1 if the rows are dense */
} mbopt_row_run;

typedef struct {
    const char *name;
    mbopt_index_range indices;
    bool is_fixed;       /* by a model: entries outside `indices` are dropped */
    int64_t widest_line; /* where the highest index first occurs */
    int64_t rows;
    int64_t most_floats; /* that fit in memory */

    float *values;
    int64_t used, capacity;

    mbopt_row_run *runs;
    int64_t run_count, run_capacity;
    int64_t most_packed_entries;
} mbopt_dense_builder;

/* With a `model`, rows get its features. `name` must outlive the builder. */
mbopt_dense_builder mbopt_dense_builder_start(const char *name, const mbopt_model *model);

mbopt_status mbopt_dense_builder_add(mbopt_dense_builder *builder, const mbopt_sparse_row *row);

/* Hands the rows over to `data`. No rows, or no features, is an error. */
mbopt_status mbopt_dense_builder_finish(mbopt_dense_builder *builder, mbopt_data *data);

void mbopt_dense_builder_free(mbopt_dense_builder *builder);
