/* The bytes of a file, decompressed and transcoded if need be, seen through a window that
 * only moves forward. */
#pragma once

#include <stdio.h>
#include <string.h>

#include "data/mapping.h"
#include "input/decoder.h"
#include "mbopt.h"

enum { MBOPT_STREAM_WINDOW = 256 << 10 };

typedef struct mbopt_stream mbopt_stream;

struct mbopt_stream {
    /* The bytes at hand. A reader consumes them by advancing `next`. *end is always '\n', which
     * stops a scan of text without a test of the pointer. */
    const char *next, *end;

    char name[512];  /* printable */
    bool ended;      /* nothing follows `end` */
    int64_t fetched; /* the bytes before `end` */

    /* A failure looks like the end, so that a reader first gets as far as the good bytes go and
     * can say where that is. Every reader must look here once it has met the end. */
    mbopt_status status;
    char failure[256];

    /* The source: a file, or a decoder of another stream. */
    FILE *file;
    const mbopt_decoder *decoder;
    void *decoder_state;
    mbopt_stream *source;
    bool exhausted; /* the decoder above asked for more than there was */

    char window[];
};

/* "-" is standard input. On failure *stream is NULL. */
mbopt_status mbopt_stream_open(const char *path, mbopt_stream **stream);
void mbopt_stream_close(mbopt_stream *stream);

/* Puts a stream of UTF-8 in place of *stream, which stays the caller's to close after a failure. */
mbopt_status mbopt_stream_transcode(mbopt_stream **stream, const char *encoding);

/* Whether it comes from a regular file that was opened by name, compressed or not. */
bool mbopt_stream_can_rewind(const mbopt_stream *stream);

/* Each puts a stream in place of *stream, which stays the caller's to close after a failure. The
 * first is as that file was when it was opened. The second has the unread bytes, in a plain
 * temporary file. */
mbopt_status mbopt_stream_rewind(mbopt_stream **stream);
mbopt_status mbopt_stream_spool(mbopt_stream **stream);

/* Consumes so many bytes, or all that there are. */
void mbopt_stream_skip(mbopt_stream *stream, int64_t count);

/* How many bytes are still unread, or -1 unless it is a regular file that is not compressed. */
int64_t mbopt_stream_bytes_left(const mbopt_stream *stream);

/* For such a file: copies bytes from `offset` past the next one, and consumes none. */
mbopt_status mbopt_stream_copy_ahead(const mbopt_stream *stream, int64_t offset, size_t size,
                                     void *bytes);

/* The same, but maps them. */
mbopt_status mbopt_stream_map_ahead(const mbopt_stream *stream, int64_t offset, size_t size,
                                    mbopt_mapping *mapping);

/* How many bytes have been consumed. */
static inline int64_t mbopt_stream_position(const mbopt_stream *stream)
{
    return stream->fetched - (stream->end - stream->next);
}

/* Moves the unread bytes to the front of the window, and fills the rest. */
void mbopt_stream_refill(mbopt_stream *stream);

/* The same, with the caller's buffer as the window until the next refill. It must have room for a
 * window, or once the stream has ended for the unread bytes, and one byte more. */
void mbopt_stream_refill_into(mbopt_stream *stream, char *window);

/* Returns how many bytes are at hand: at least `wanted`, up to a window, unless the stream ends
 * first. Pointers into the window do not survive the call. */
static inline size_t mbopt_stream_peek(mbopt_stream *stream, size_t wanted)
{
    if ((size_t)(stream->end - stream->next) < wanted && !stream->ended)
        mbopt_stream_refill(stream);
    return stream->end - stream->next;
}

static inline bool mbopt_stream_has_at(mbopt_stream *stream, size_t offset, const char *bytes,
                                       size_t length)
{
    return mbopt_stream_peek(stream, offset + length) >= offset + length &&
           memcmp(stream->next + offset, bytes, length) == 0;
}

#define MBOPT_STREAM_STARTS_WITH(stream, literal)                                                  \
    mbopt_stream_has_at(stream, 0, literal, sizeof(literal) - 1)

/* Fails with "NAME: " and `problem`; or with the stream's own failure, which is then the cause. */
mbopt_status mbopt_stream_reject(const mbopt_stream *stream, const char *problem);

/* For a reader of text that has met the end on `line`: the stream's failure, or else `status`. A
 * failed stream is the cause of a bad last row as well. */
mbopt_status mbopt_stream_check_end(const mbopt_stream *stream, int64_t line, mbopt_status status);
