/* Dense or sparse: the choice, and the change from one to the other. */
#pragma once

#include "data/data.h"

/* The size of CSR arrays. */
static inline int64_t mbopt_sparse_bytes(int64_t rows, int64_t entries)
{
    return (rows + 1) * (int64_t)sizeof(int64_t) +
           entries * (int64_t)(sizeof(int32_t) + sizeof(float));
}

/* Whether reserving would change nothing. */
static inline bool mbopt_sparse_has_room(const mbopt_row_arrays *arrays, int64_t rows,
                                         int64_t entries)
{
    return (rows + 1) * sizeof(int64_t) <= arrays->starts.bytes &&
           entries * sizeof(int32_t) <= arrays->columns.bytes &&
           entries * sizeof(float) <= arrays->values.bytes;
}

/* Makes room for CSR arrays of this size. Returns false if there is no memory. */
bool mbopt_sparse_reserve(mbopt_row_arrays *arrays, int64_t rows, int64_t entries);

/* Describes the CSR arrays, and gives back the room that they do not fill. */
mbopt_rows mbopt_sparse_finish(mbopt_row_arrays *arrays, int64_t rows, int64_t features);

void mbopt_row_arrays_free(mbopt_row_arrays *arrays);

/* Whether sparse rows are better stored densely: that must be both small and likely faster. */
bool mbopt_density_suits_dense(int64_t rows, int64_t features, int64_t entries);

int64_t mbopt_dense_non_zeros(const mbopt_rows *rows);

/* How rows are stored. */
typedef struct {
    int64_t features;
    bool is_sparse;
    mbopt_element element;
} mbopt_form;

/* Changes whatever is not left on auto, for the rows called `name`. */
mbopt_status mbopt_form_obey(mbopt_storage storage, mbopt_element_type type, const char *name,
                             mbopt_form *form);

/* Converts rows that the data owns, if they are not stored as is asked. The old arrays shrink
 * as the new ones fill, so the two together take little more than the larger. */
mbopt_status mbopt_data_store(mbopt_data *data, mbopt_storage storage, mbopt_element_type type);
