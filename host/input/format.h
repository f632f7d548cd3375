/* Tells a file's format from its first bytes. */
#pragma once

#include "input/stream.h"

typedef enum { MBOPT_FORMAT_LIBSVM, MBOPT_FORMAT_NPY, MBOPT_FORMAT_IDX } mbopt_format;

/* Consumes nothing. A format that is not read is an error that says what the file seems to be. */
mbopt_status mbopt_format_detect(mbopt_stream *stream, mbopt_format *format);
