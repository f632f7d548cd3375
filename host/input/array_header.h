/* The headers of .npy and IDX files, which both describe an array of numbers that follows. */
#pragma once

#include "input/scalar.h"
#include "input/stream.h"

enum { MBOPT_MAX_DIMENSIONS = 64 };

typedef struct {
    mbopt_scalar type;
    bool is_fortran; /* the first index changes fastest */
    int dimensions;
    int64_t shape[MBOPT_MAX_DIMENSIONS];
} mbopt_array_header;

/* Each consumes the header, from the start of a stream that has its format. */
mbopt_status mbopt_npy_read_header(mbopt_stream *stream, mbopt_array_header *header);
mbopt_status mbopt_idx_read_header(mbopt_stream *stream, mbopt_array_header *header);

#define MBOPT_HEADER_CUT "it ends within its header"
