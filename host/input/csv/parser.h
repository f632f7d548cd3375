/* Splits CSV records and reads their plain numbers, on any thread. Every other cell is only listed:
 * what it means may depend on the rows before it. */
#pragma once

#include "input/csv/layout.h"

typedef struct {
    mbopt_cell cell;
    int32_t row, column;
    int32_t copies; /* how many equal cells of its column it stands for */
    union {         /* for the table to fill in */
        float value;
        uint32_t label; /* its place among the labels */
    };
    uint64_t gist[2]; /* of its text, by which the parser knows a copy */
} mbopt_listed_cell;

typedef struct {
    const char *stop;  /* the start of the first record that is not here */
    int32_t line_ends; /* before `stop` */
    int32_t rows, empty_rows, listed_count;
    float *values; /* [rows][slots]; NaN for a missing number, and for text its place in `listed` */
    int32_t *lines;  /* for each row, the line ends before it */
    int32_t *labels; /* for each row, the place in `listed` of any label */
    mbopt_listed_cell *listed;

    /* Why the record at `stop` cannot be read, if it is a fault in its quotes or width. */
    mbopt_cell_end quote_fault; /* else MBOPT_LAST_CELL */
    int32_t bad_width;          /* else 0 */
} mbopt_parsed_rows;

/* The room that a mbopt_parsed_rows needs for so many cells. */
size_t mbopt_parsed_rows_bytes(size_t cells);

/* Reads records until the text ends, one is faulty, or the next might not fit. */
void mbopt_parse_rows(const mbopt_layout *layout, mbopt_splitter text, size_t cells,
                      mbopt_parsed_rows *parsed);
