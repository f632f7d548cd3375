/* Tells the title, the header and the first row of a CSV file apart. */
#pragma once

#include "input/csv/dictionary.h"
#include "input/csv/sample.h"

/* In records of the sample. */
typedef struct {
    int titles;         /* they come first */
    bool has_header;    /* it follows them, and the rows follow it */
    bool has_row_names; /* then the header lacks the first cell, as R writes it */
} mbopt_table_top;

/* `known` has the names of the training file's columns. It is NULL in training, and empty if that
 * file had no names. */
mbopt_status mbopt_find_header(const mbopt_sample *sample, mbopt_header wanted,
                               const mbopt_dictionary *known, mbopt_table_top *top);

/* The cell as a name: without the comment sign that may start a header. */
mbopt_cell mbopt_header_cell(const mbopt_sample *sample, int record, int32_t column);

/* 3 for label, 2 for target and 1 for class, in any case; 0 for other names. */
int mbopt_label_name_rank(const char *name, size_t length);
