/* The first records of a CSV file, from which its separator and layout are worked out. */
#pragma once

#include "data/block.h"
#include "input/csv/cells.h"

enum { MBOPT_SAMPLE_RECORDS = 1000, MBOPT_NO_SEPARATOR = '\x1f' };

typedef struct {
    const char *start, *end;
    int64_t line, next_line;
    int32_t first_cell, width;
    int32_t filled; /* cells that are not empty */
} mbopt_record;

/* The caller fills the first four and zeroes the rest, and frees `cells` even after a failure. */
typedef struct {
    const char *file;
    mbopt_splitter text; /* with no separator yet, unless the user gave it */
    int64_t first_line;
    const char *lone_name; /* the name of a model's only input column, or NULL */

    mbopt_block cells;
    mbopt_record records[MBOPT_SAMPLE_RECORDS]; /* without those that are empty */
    int count;
    int32_t width;       /* the commonest */
    mbopt_record unread; /* where the records stop */
} mbopt_sample;

/* Chooses the separator, and splits the records. */
mbopt_status mbopt_sample_take(mbopt_sample *sample);

/* An empty cell past the record's last. */
static inline mbopt_cell mbopt_sample_cell(const mbopt_sample *sample, int record, int32_t column)
{
    const mbopt_record *own = &sample->records[record];
    return column < own->width ? ((const mbopt_cell *)sample->cells.start)[own->first_cell + column]
                               : (mbopt_cell){"", 0, false};
}

/* What a column holds, in the records of the usual width from `first` on. */
typedef struct {
    int filled, numbers, words;
} mbopt_census;

mbopt_census mbopt_sample_census(const mbopt_sample *sample, int first, int32_t column);

/* A stray word does not make a column text, and a few numbers do not make it numbers. */
static inline bool mbopt_are_numbers(int64_t numbers, int64_t words)
{
    return numbers > 0 && numbers >= words;
}
