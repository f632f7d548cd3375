/* How a CSV file is written, and what each of its columns is for. */
#pragma once

#include "input/csv/dictionary.h"
#include "input/csv/sample.h"

typedef struct {
    mbopt_column_role role;
    int32_t slot;       /* its place among the input columns, in the order of the features */
    bool is_undecided;  /* the sample has no value in it; its role is text until one comes */
    bool is_declared;   /* its role is the user's or the model's, and not a guess */
    bool is_spare;      /* row names, or a margin: ignored, and no part of the recipe */
    bool must_be_empty; /* a margin */
} mbopt_file_column;

/* Whether its role is still to be found. */
static inline bool mbopt_is_open(const mbopt_file_column *column)
{
    return !column->is_declared && !column->is_spare;
}

/* It does not change while rows are read. */
typedef struct {
    const char *file;
    const mbopt_read_options *options;
    char separator, decimal;
    bool is_decimal_known; /* else it is a point for want of any sign */
    bool has_header, has_label;
    bool fills_missing; /* a model of another format has no means */
    int32_t width, slots;
    mbopt_file_column *columns;
    mbopt_dictionary names; /* by column */
    const char *rows_start; /* in the sample's text */
    int64_t rows_line;
} mbopt_layout;

/* Remarks on what it guessed. Free the layout even after a failure. */
mbopt_status mbopt_layout_find(const mbopt_sample *sample, const mbopt_read_options *options,
                               mbopt_layout *layout);
void mbopt_layout_free(mbopt_layout *layout);

mbopt_excerpt mbopt_layout_name(const mbopt_layout *layout, int32_t column);

/* A few names or phrases, for a message. Start from {0}. */
typedef struct {
    char text[900];
    int length, count;
} mbopt_name_list;

void mbopt_name_list_add(mbopt_name_list *list, mbopt_excerpt name);
