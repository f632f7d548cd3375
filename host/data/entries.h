/* One sparse row, on its way to the form that mbopt_rows promises. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    int32_t *columns; /* none is negative */
    float *values;
    int64_t count;
} mbopt_entries;

/* Whether each column is above the one before it. */
bool mbopt_columns_rise(const int32_t *columns, int64_t count);

bool mbopt_values_have_zero(const float *values, int64_t count);

/* Sorts by column, which leaves repeats side by side. Returns false if there is no memory. */
bool mbopt_entries_sort(const mbopt_entries *entries);

/* Drops zeros, and the columns that are not from `first` to `last`. Columns must rise. */
void mbopt_entries_prune(mbopt_entries *entries, int32_t first, int32_t last);

#ifdef __cplusplus
}
#endif
