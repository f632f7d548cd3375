/* The files that a data set comes from, each sent to the reader of its format. */
#pragma once

#include "input/array_header.h"
#include "input/format.h"
#include "input/sink.h"

/* A file that has been read up to its contents. */
typedef struct {
    mbopt_stream *stream; /* NULL if there is no such file */
    const char *encoding;
    mbopt_format format;
    mbopt_array_header header; /* if it is an array */
} mbopt_source;

typedef struct {
    mbopt_source rows, labels, weights;
} mbopt_sources;

/* All are opened first, so that a wrong path does not wait for a long read. If it `spools`, what
 * cannot be read twice in constant memory is copied to a temporary file. With several shares, a
 * pipe is an error. Close them even after a failure. */
mbopt_status mbopt_sources_open(const char *path, const mbopt_read_options *options, bool spools,
                                mbopt_sources *sources);
void mbopt_sources_close(mbopt_sources *sources);

mbopt_status mbopt_source_rewind(mbopt_source *source);

/* With a sink, `data` is left with no rows. Without one, an array or a converted file gives only
 * the share that the options ask for. */
mbopt_status mbopt_source_read_rows(const mbopt_source *source, const mbopt_read_options *options,
                                    const mbopt_sink *sink, mbopt_data *data);

/* Reads labels or weights as the labels of `holder`. A sink gets rows with no features. */
mbopt_status mbopt_source_read_column(const mbopt_source *source, int threads,
                                      const mbopt_sink *sink, mbopt_data *holder);

/* Errors for a file of labels or weights beside `data`. */
mbopt_status mbopt_check_unlabelled(const mbopt_data *data);
mbopt_status mbopt_check_column_length(const mbopt_data *data, const mbopt_source *source,
                                       int64_t count, const char *what);
