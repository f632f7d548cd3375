/* A data set: rows and their labels. Only mbopt_data_hold_out() ever changes one. */
#pragma once

#include "data/rows.h"
#include "mbopt.h"

typedef struct mbopt_labels mbopt_labels;

struct mbopt_data {
    char *name;           /* the file's path, or "the data"; for messages */
    mbopt_rows rows;      /* at least one row; a caller's own values may not be finite */
    mbopt_labels *labels; /* NULL if there are none */
    int index_base;       /* the LIBSVM index of the first feature; 1 for other formats */
    size_t owned_bytes;   /* of rows.values, from mbopt_pages_alloc; 0 if they are the caller's */
};

/* A data set with no rows or labels yet, for a reader to fill. `name` is copied. */
mbopt_status mbopt_data_create(const char *name, mbopt_data **data);
