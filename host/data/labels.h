/* The labels of a data set, gathered before anyone knows whether they are classes or values.
 *
 * A row costs four bytes: the id of its label in a dictionary of the distinct ones. Once that is
 * full the labels cannot be classes, and the same four bytes hold the row's value instead. */
#pragma once

#include <math.h>

#include "data/data.h"

enum { MBOPT_MAX_CLASSES = 65535, MBOPT_MAX_LABEL_BYTES = 255 };

/* From here up, neighbouring whole numbers round to the same double. */
#define MBOPT_INEXACT_WHOLE 0x1p53

typedef struct {
    double number;     /* NaN for text */
    uint64_t low_bits; /* the number modulo 2^64 if it is too large for a double to be exact */
    char *spelling;    /* NULL if it came from an array */
    int64_t place;     /* where it first occurs, counted from 1; 0 for nowhere */
} mbopt_label;

typedef union {
    uint32_t id;
    float value;
} mbopt_row_label;

struct mbopt_labels {
    char *source;     /* the file, for messages */
    const char *unit; /* what a place is: "line" or "row" */

    mbopt_row_label *rows;
    int64_t count, capacity;

    mbopt_label *distinct; /* in order of first occurrence */
    int distinct_count;
    uint32_t *slots; /* a hash table of id + 1 */

    mbopt_label first_unfit; /* for regression: text, or a number beyond float32 */
    int64_t first_missing;   /* the place of the first row without a label, or 0 */
};

/* `source` is copied; `unit` is a literal. */
mbopt_status mbopt_labels_create(const char *source, const char *unit, mbopt_labels **labels);
void mbopt_labels_free(mbopt_labels *labels);

/* With the dictionary of `other`, and room for `rows`. Free them even after a failure. */
mbopt_status mbopt_labels_create_like(const mbopt_labels *other, int64_t rows,
                                      mbopt_labels **labels);

/* Each appends one row's label. NaN and infinity are errors. */
mbopt_status mbopt_labels_add_number(mbopt_labels *labels, double number, int64_t place);
mbopt_status mbopt_labels_add_spelt(mbopt_labels *labels, const char *text, size_t length,
                                    int64_t place);

/* Appends the label that an earlier row has. */
mbopt_status mbopt_labels_repeat(mbopt_labels *labels, int64_t row);

/* Replaces the rows by a copy of these. */
mbopt_status mbopt_labels_set_rows(mbopt_labels *labels, const mbopt_row_label *rows,
                                   int64_t count);

/* The id of the label that `name` spells in any way, or -1. */
int mbopt_labels_find(const mbopt_labels *labels, const char *name, size_t length);

/* Writes each row's label as a number. None may be unfit for that. */
void mbopt_labels_values(const mbopt_labels *labels, float *values);

/* Room for any finite double written out in full. */
typedef struct {
    char text[320];
} mbopt_label_name;

mbopt_label_name mbopt_label_name_of(const mbopt_label *label);

static inline bool mbopt_label_is_text(const mbopt_label *label)
{
    return isnan(label->number);
}

/* If so, `rows` holds values and `distinct` only the first MBOPT_MAX_CLASSES + 1 labels. */
static inline bool mbopt_labels_overflowed(const mbopt_labels *labels)
{
    return labels->distinct_count > MBOPT_MAX_CLASSES;
}

/* Whether every row of the file has one. Takes NULL. */
static inline bool mbopt_labels_are_complete(const mbopt_labels *labels)
{
    return labels && !labels->first_missing;
}

/* Fails with "SOURCE: line N: the label 'NAME' " and then `problem`. */
mbopt_status mbopt_label_reject(const mbopt_labels *labels, const mbopt_label *label,
                                const char *problem);
