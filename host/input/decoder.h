/* What a stream needs of a decompressor. It is also the interface of the archive module. */
#pragma once

#include <stddef.h>

/* Points *bytes at the next compressed bytes, which last until the next call, and returns how
 * many there are: 0 at the end. */
typedef size_t mbopt_pull(void *source, const void **bytes);

typedef struct {
    /* Returns NULL if there is no memory. */
    void *(*open)(mbopt_pull *pull, void *source);

    /* Returns how many bytes it wrote: 0 only at the end or on failure. A failure sets *failure to
     * its cause, and is the last call before close. */
    size_t (*read)(void *state, void *buffer, size_t size, const char **failure);

    void (*close)(void *state);
} mbopt_decoder;

extern const mbopt_decoder mbopt_gzip_decoder;

#define MBOPT_ARCHIVE_MODULE "libmbopt-archive.so"
#define MBOPT_ARCHIVE_SYMBOL "mbopt_archive_decoder_v1"
