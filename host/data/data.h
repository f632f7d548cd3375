/* A data set: rows, labels and weights. Only holding out rows or setting weights changes one. */
#pragma once

#include "data/block.h"
#include "data/mapping.h"
#include "data/rows.h"
#include "mbopt.h"

typedef struct mbopt_labels mbopt_labels;
typedef struct mbopt_recipe mbopt_recipe;

/* The arrays behind rows that are not a caller's. Dense rows have only `values`. */
typedef struct {
    mbopt_block starts, columns, values;
} mbopt_row_arrays;

struct mbopt_data {
    char *name;           /* the file's path, or "the data"; for messages */
    mbopt_rows rows;      /* at least one row; a caller's own values may not be finite */
    mbopt_labels *labels; /* NULL if there are none */
    float *weights;       /* as given, one a row; NULL if there are none */
    int index_base;       /* the LIBSVM index of the first feature; 1 for other formats */
    int64_t widest_line;  /* where the index that sets the width first occurs; 0 if none does */
    mbopt_recipe *recipe; /* NULL unless the rows come from a table */
    int64_t rows_before;  /* in the file, if this is one batch or share of it */
    int threads;          /* the most that predict from it, or MBOPT_AUTO */
    mbopt_row_arrays owned;
    mbopt_mapping mapped; /* the file, if the rows lie there */

    /* Which of a file's shares this is, or 0 of 1. All else here but the rows, their labels' ids
     * and their weights is as for the whole file. */
    int share, shares;
    int64_t file_rows;    /* in all the shares; 0 unless the rows come from a file */
    uint32_t file_digest; /* of its shape, recipe and labels, if there are several shares */

    /* For rows that mbopt_data_hold_out() chose; else 0. */
    double held_fraction;
    uint64_t held_seed;
};

int64_t mbopt_rows_bytes(const mbopt_rows *rows);

/* Whether a copy of these rows, or of their values, belongs in mbopt_scratch_pages(). */
bool mbopt_rows_outgrow_memory(const mbopt_rows *rows);

/* A data set with no rows or labels yet, for a reader to fill. `name` is copied. */
mbopt_status mbopt_data_create(const char *name, mbopt_data **data);
