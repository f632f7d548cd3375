/* Splits LIBSVM text into rows. It works token by token, so a line may be of any length. */
#pragma once

#include "data/labels.h"
#include "input/sparse_row.h"
#include "input/stream.h"

/* Start from {.stream, .labels, .line = 1}. */
typedef struct {
    mbopt_stream *stream;
    mbopt_labels *labels; /* receives each row's label, or notes that it has none */
    int64_t line;
    mbopt_entry *entries;
    int64_t capacity;
} mbopt_libsvm_parser;

/* Parses the next row, which lasts until the next call. At the end, row->line is 0. */
mbopt_status mbopt_libsvm_next_row(mbopt_libsvm_parser *parser, mbopt_sparse_row *row);

void mbopt_libsvm_parser_free(mbopt_libsvm_parser *parser);
