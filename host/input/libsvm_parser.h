/* Splits one piece of LIBSVM text into rows. It needs nothing of the other pieces but the place in
 * a line at which this one starts, so a line may be of any length. */
#pragma once

#include "input/pipeline.h"
#include "input/sparse_row.h"

typedef enum { MBOPT_BEFORE_ROW, MBOPT_IN_ROW, MBOPT_IN_COMMENT } mbopt_line_place;

typedef struct {
    int32_t line;                /* how many line ends of the piece come before it */
    int32_t label, label_length; /* an offset in the piece; the length is 0 if there is none */
    int32_t entry_count;
    mbopt_index_range spelt;
} mbopt_parsed_row;

/* If the piece starts or ends in a row, its first or last row is only a part, and is left as the
 * text has it. The others are settled. */
typedef struct {
    mbopt_line_place first_place, last_place;
    int32_t line_ends;
    mbopt_status status; /* after a failure the piece ends there, and mbopt_last_error() says why */
    mbopt_entries entries; /* of one row after another */
    int32_t row_count;
    mbopt_parsed_row rows[];
} mbopt_parsed_piece;

/* The room that a mbopt_parsed_piece needs for text of this length. */
size_t mbopt_libsvm_parsed_bytes(size_t length);

void mbopt_libsvm_parse(const mbopt_piece *piece, mbopt_line_place place, mbopt_index_range known,
                        mbopt_parsed_piece *parsed);

/* Sorts a whole row's entries, sets its `spelt`, and drops zeros and indices that are not `known`.
 * The message of a failure does not name the file or the line. */
mbopt_status mbopt_libsvm_settle(mbopt_sparse_row *row, mbopt_index_range known);
