/* One row as a sparse format gives it, between the parser and the storage. */
#pragma once

#include <stdint.h>

typedef struct {
    int32_t index; /* as the file has it */
    float value;
} mbopt_entry;

typedef struct {
    const mbopt_entry *entries; /* by rising index, with none twice */
    int64_t count;
    int64_t line;
} mbopt_sparse_row;
