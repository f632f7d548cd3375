/* One row as a sparse format gives it, between the parser and the storage. */
#pragma once

#include "data/entries.h"

/* The indices from `lowest` to `highest`, as the file has them. */
typedef struct {
    int32_t lowest, highest;
} mbopt_index_range;

#define MBOPT_NO_INDICES ((mbopt_index_range){INT32_MAX, -1})

typedef struct {
    mbopt_entries entries;   /* by rising index, with no zeros and none twice */
    mbopt_index_range spelt; /* of all its pairs, those that were dropped too */
    int64_t line;
} mbopt_sparse_row;
