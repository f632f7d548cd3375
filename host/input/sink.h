/* Where a reader hands over its rows, a batch at a time: when a file is streamed, and in each pass
 * of a survey. A reader that is given no sink keeps them all. */
#pragma once

#include "core/error.h"
#include "data/storage.h"
#include "input/stream.h"

/* The start of a row in text, from which a later pass can go on. Position 0 is the top. */
typedef struct {
    int64_t position, line, rows;
} mbopt_bookmark;

/* What a first pass finds out. Readers add what their batches cannot show. */
typedef struct {
    mbopt_form form; /* as the rows were read */
    int64_t entries;
    bool has_non_bytes, has_weights;
    bool is_indexed;       /* features are LIBSVM indices */
    bool has_fills;        /* means stand in for missing numbers */
    mbopt_bookmark latest; /* where the batch ends, if reading could go on from there */
} mbopt_findings;

typedef struct {
    mbopt_batch_visitor *visit;
    void *context;

    /* For a stream. */
    mbopt_storage storage;
    mbopt_element_type element; /* auto leaves each batch as it was read */

    /* For a first pass. */
    mbopt_findings *findings;

    /* For a second: the features and dictionary of labels that the first found. */
    const mbopt_data *whole;
    mbopt_bookmark start;
} mbopt_sink;

/* If so, batches come as they were read, with their labels. */
static inline bool mbopt_sink_is_pass(const mbopt_sink *sink)
{
    return sink->findings || sink->whole;
}

/* Makes room for a reader's labels, if they are wanted. `sink` may be NULL. */
mbopt_status mbopt_sink_make_labels(const mbopt_sink *sink, const char *source, const char *unit,
                                    mbopt_labels **labels);

/* Shows the rows of `data` to the visitor, if there are any, and leaves it with none. */
mbopt_status mbopt_sink_take(const mbopt_sink *sink, mbopt_data *data);

/* The same for a file of labels, which are seen as rows with no features. */
mbopt_status mbopt_sink_take_labels(const mbopt_sink *sink, mbopt_data *holder);

/* For a reader of text that is between rows, on `line`, with nothing held back. */
void mbopt_sink_mark(const mbopt_sink *sink, const mbopt_stream *stream, int64_t line);

/* Skips to the sink's bookmark, and returns whether it has one. `sink` may be NULL. */
bool mbopt_sink_skip_ahead(const mbopt_sink *sink, mbopt_stream *stream, int64_t *line,
                           mbopt_data *data);

#define mbopt_has_changed(name)                                                                    \
    mbopt_fail(MBOPT_ERR_FILE, "%s changed while it was being read", name)
