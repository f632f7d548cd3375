#include "input/transcoder.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>

#include "core/error.h"

enum { CHARACTER_BYTES = 16, BUFFER_BYTES = 16 << 10 };

/* It has a buffer of its own, since a reader's room may end within a character. */
typedef struct {
    iconv_t converter;
    mbopt_stream *source;
    char failure[96];
    char *next, *end, buffer[BUFFER_BYTES];
} transcoder;

mbopt_status mbopt_transcoder_open(mbopt_stream *source, const char *encoding, void **state)
{
    transcoder *self = *state = calloc(1, sizeof *self);
    if (self)
        self->converter = iconv_open("UTF-8", encoding);
    if (!self || (intptr_t)self->converter == -1) {
        const bool is_unknown = self && errno == EINVAL;
        free(self);
        *state = NULL;
        return is_unknown ? mbopt_fail(MBOPT_ERR_USAGE,
                                       "the encoding '%.40s' is not one that `iconv --list` names",
                                       encoding)
                          : mbopt_fail(MBOPT_ERR_MEMORY, "no memory to read %s", source->name);
    }
    self->source = source;
    snprintf(self->failure, sizeof self->failure, "it is not valid %.40s text", encoding);
    return MBOPT_OK;
}

/* Leaves the buffer empty at the end of the text, or at a bad or unfinished character. */
static void refill(transcoder *self)
{
    mbopt_stream *source = self->source;
    self->next = self->end = self->buffer;
    for (bool advanced = true; advanced && self->end == self->buffer;) {
        size_t left = mbopt_stream_peek(source, CHARACTER_BYTES), room = BUFFER_BYTES;
        char *bytes = (char *)source->next;
        iconv(self->converter, left ? &bytes : NULL, &left, &self->end, &room);
        advanced = bytes != source->next;
        source->next = bytes;
    }
}

static size_t transcoder_read(void *state, void *buffer, size_t size, const char **failure)
{
    transcoder *self = state;
    if (self->next == self->end)
        refill(self);
    const size_t held = self->end - self->next, count = held < size ? held : size;
    if (held == 0 && self->source->next < self->source->end)
        *failure = self->failure;
    memcpy(buffer, self->next, count);
    self->next += count;
    return count;
}

static void transcoder_close(void *state)
{
    transcoder *self = state;
    iconv_close(self->converter);
    free(self);
}

const mbopt_decoder mbopt_transcoder = {NULL, transcoder_read, transcoder_close};
