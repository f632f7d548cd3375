/* gzip through zlib, because libarchive does not verify gzip's checksum. */
#define ZLIB_CONST
#include <stdbool.h>
#include <stdlib.h>
#include <zlib.h>

#include "input/decoder.h"

enum { GZIP_WRAPPER = 16 };

typedef struct {
    z_stream zlib;
    mbopt_pull *pull;
    void *source;
    bool between_members;
} gzip_state;

static void *gzip_open(mbopt_pull *pull, void *source)
{
    gzip_state *gzip = calloc(1, sizeof *gzip);
    if (!gzip || inflateInit2(&gzip->zlib, MAX_WBITS + GZIP_WRAPPER) != Z_OK) {
        free(gzip);
        return NULL;
    }
    gzip->pull = pull;
    gzip->source = source;
    return gzip;
}

static size_t gzip_read(void *state, void *buffer, size_t size, const char **failure)
{
    gzip_state *gzip = state;
    z_stream *zlib = &gzip->zlib;
    zlib->next_out = buffer;
    zlib->avail_out = (uInt)size;
    while (zlib->avail_out > 0 && !*failure) {
        if (zlib->avail_in == 0) {
            const void *bytes;
            zlib->avail_in = (uInt)gzip->pull(gzip->source, &bytes);
            zlib->next_in = bytes;
        }
        if (gzip->between_members && zlib->avail_in == 0)
            break;
        if (gzip->between_members && *zlib->next_in == 0) { /* padding, which gzip allows */
            zlib->next_in++;
            zlib->avail_in--;
            continue;
        }
        const int result = inflate(zlib, Z_NO_FLUSH);
        gzip->between_members = result == Z_STREAM_END;
        if (gzip->between_members)
            inflateReset(zlib);
        else if (result != Z_OK)
            *failure = zlib->msg ? zlib->msg : zError(result);
    }
    return size - zlib->avail_out;
}

static void gzip_close(void *state)
{
    gzip_state *gzip = state;
    inflateEnd(&gzip->zlib);
    free(gzip);
}

const mbopt_decoder mbopt_gzip_decoder = {gzip_open, gzip_read, gzip_close};
