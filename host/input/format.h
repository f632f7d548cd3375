/* Tells a file's format from its first bytes. */
#pragma once

#include "input/stream.h"

typedef enum {
    MBOPT_FORMAT_LIBSVM,
    MBOPT_FORMAT_CSV,
    MBOPT_FORMAT_ONE_COLUMN, /* which may be either of those */
    MBOPT_FORMAT_NPY,
    MBOPT_FORMAT_IDX,
    MBOPT_FORMAT_CONVERTED /* or any other safetensors file */
} mbopt_format;

/* Consumes nothing, but puts a stream of UTF-8 in place of one of text that has a byte-order mark
 * or an `encoding`. A format that is not read is an error that says what the file seems to be. */
mbopt_status mbopt_format_detect(mbopt_stream **stream, const char *encoding, mbopt_format *format);

static inline bool mbopt_format_is_array(mbopt_format format)
{
    return format == MBOPT_FORMAT_NPY || format == MBOPT_FORMAT_IDX;
}

static inline bool mbopt_format_is_text(mbopt_format format)
{
    return format <= MBOPT_FORMAT_ONE_COLUMN;
}
