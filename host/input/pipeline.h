/* Reads text on several threads. Each in turn takes a piece from the stream, parses it beside the
 * others, and waits for its turn to merge the result. So decoding, parsing and merging overlap, and
 * neither the pieces nor their order depend on the number of threads. */
#pragma once

#include "input/stream.h"

/* A piece ends after a line if it can, or else after a blank. Only a word that fills the stream's
 * window is cut, and a line end then stands at *end. So does one after the last piece. */
typedef struct {
    const char *start, *end;
    bool starts_line;
    bool is_last; /* only then may its merge look at the stream's status */
} mbopt_piece;

typedef struct {
    /* How much scratch a thread needs for pieces of up to this length. */
    size_t (*scratch_bytes)(size_t length);

    /* Both run on one thread for one piece. A merge that fails ends the reading. */
    void (*parse)(const void *context, const mbopt_piece *piece, void *scratch);
    mbopt_status (*merge)(void *context, const mbopt_piece *piece, void *scratch);

    /* Runs between pieces, when no thread waits for this one, on work that spares later merges.
     * May be NULL. */
    void (*work_ahead)(void *context);

    /* Unless it is NULL, runs on the calling thread after every few megabytes, at the end of a
     * line, while no other thread does. Where that is does not depend on their number. */
    mbopt_status (*pause)(void *context);
    void *context;
} mbopt_stages;

/* Uses up the stream, which can then only be closed. `threads` is the most to use, or MBOPT_AUTO.
 */
mbopt_status mbopt_pipeline_run(mbopt_stream *stream, const mbopt_stages *stages, int threads);
