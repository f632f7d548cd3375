#include "input/stream.h"

#include <errno.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/module.h"
#include "data/printable.h"

static mbopt_status no_memory(const char *name)
{
    return mbopt_fail(MBOPT_ERR_MEMORY, "no memory to read %s", name);
}

static mbopt_stream *stream_create(const char *name)
{
    mbopt_stream *stream = malloc(sizeof *stream + MBOPT_STREAM_WINDOW + 1);
    if (!stream)
        return NULL;
    *stream = (mbopt_stream){.next = stream->window, .end = stream->window};
    stream->window[0] = '\n';
    mbopt_printable_copy(stream->name, sizeof stream->name, name, strlen(name));
    return stream;
}

static void release(mbopt_stream *stream)
{
    if (stream->decoder_state)
        stream->decoder->close(stream->decoder_state);
    if (stream->file && stream->file != stdin)
        fclose(stream->file);
    free(stream);
}

void mbopt_stream_close(mbopt_stream *stream)
{
    if (!stream)
        return;
    mbopt_stream *compressed = stream->compressed;
    release(stream);
    if (compressed)
        release(compressed);
}

static void record_failure(mbopt_stream *stream, mbopt_status status, const char *what,
                           const char *cause)
{
    stream->status = status;
    snprintf(stream->failure, sizeof stream->failure, "%s%.200s", what, cause);
}

static size_t read_file(mbopt_stream *stream, char *buffer, size_t size)
{
    const size_t count = fread(buffer, 1, size, stream->file);
    if (count < size && ferror(stream->file))
        record_failure(stream, MBOPT_ERR_FILE, "cannot read it: ", strerror(errno));
    return count;
}

static size_t read_decoded(mbopt_stream *stream, char *buffer, size_t size)
{
    const char *failure = NULL;
    errno = 0; /* not every decoder tells a lack of memory from damage */
    const size_t count = stream->decoder->read(stream->decoder_state, buffer, size, &failure);
    const mbopt_stream *compressed = stream->compressed;
    if (compressed->status != MBOPT_OK)
        record_failure(stream, compressed->status, "", compressed->failure);
    else if (failure && errno == ENOMEM)
        record_failure(stream, MBOPT_ERR_MEMORY, "no memory to decompress it", "");
    else if (failure && compressed->exhausted)
        record_failure(stream, MBOPT_ERR_DATA, "the archive ends early", "");
    else if (failure)
        record_failure(stream, MBOPT_ERR_DATA, "the archive is damaged: ", failure);
    return count;
}

void mbopt_stream_refill_into(mbopt_stream *stream, char *window)
{
    size_t held = stream->end - stream->next;
    memmove(window, stream->next, held);
    while (held < MBOPT_STREAM_WINDOW && !stream->ended) {
        const size_t count = (stream->file ? read_file : read_decoded)(stream, window + held,
                                                                       MBOPT_STREAM_WINDOW - held);
        held += count;
        stream->ended = count == 0 || stream->status != MBOPT_OK;
    }
    window[held] = '\n';
    stream->next = window;
    stream->end = window + held;
}

void mbopt_stream_refill(mbopt_stream *stream)
{
    mbopt_stream_refill_into(stream, stream->window);
}

static size_t pull_compressed(void *source, const void **bytes)
{
    mbopt_stream *compressed = source;
    const size_t count = mbopt_stream_peek(compressed, 1);
    *bytes = compressed->next;
    compressed->next += count;
    compressed->exhausted = count == 0;
    return count;
}

static bool needs_archive_module(mbopt_stream *file)
{
    return MBOPT_STREAM_STARTS_WITH(file, "\xfd"
                                          "7zXZ") ||
           (MBOPT_STREAM_STARTS_WITH(file, "BZh") && /* bzip2: a block, or the end */
            (mbopt_stream_has_at(file, 4, "1AY", 3) ||
             mbopt_stream_has_at(file, 4, "\x17rE", 3))) ||
           MBOPT_STREAM_STARTS_WITH(file, "\x28\xb5\x2f\xfd") || /* zstd */
           mbopt_stream_has_at(file, 1, "\x2a\x4d\x18", 3);      /* its skippable frame */
}

/* *decoder is NULL for a file that is not compressed. */
static mbopt_status find_decoder(mbopt_stream *file, const mbopt_decoder **decoder)
{
    *decoder = MBOPT_STREAM_STARTS_WITH(file, "\x1f\x8b") ? &mbopt_gzip_decoder : NULL;
    if (!needs_archive_module(file))
        return MBOPT_OK;
    void *address;
    const mbopt_status status =
        mbopt_module_symbol(MBOPT_ARCHIVE_MODULE, MBOPT_ARCHIVE_SYMBOL, &address);
    if (status != MBOPT_OK)
        return mbopt_fail(status, "%s: cannot load the reader for bzip2, xz and zstd: %s",
                          file->name, mbopt_last_error());
    *decoder = address;
    return MBOPT_OK;
}

/* Puts a stream of decoded bytes in place of *stream, if that is compressed. */
static mbopt_status decompress(mbopt_stream **stream)
{
    mbopt_stream *file = *stream;
    const mbopt_decoder *decoder;
    const mbopt_status status = find_decoder(file, &decoder);
    if (status != MBOPT_OK || !decoder)
        return status;
    mbopt_stream *decoded = stream_create(file->name);
    if (!decoded)
        return no_memory(file->name);
    *stream = decoded;
    decoded->compressed = file;
    decoded->decoder = decoder;
    decoded->decoder_state = decoder->open(pull_compressed, file);
    return decoded->decoder_state ? MBOPT_OK : no_memory(file->name);
}

mbopt_status mbopt_stream_open(const char *path, mbopt_stream **stream)
{
    const bool is_stdin = strcmp(path, "-") == 0;
    mbopt_stream *opened = *stream = stream_create(is_stdin ? "standard input" : path);
    if (!opened)
        return no_memory("a file");
    opened->file = is_stdin ? stdin : fopen(path, "rbe");
    const mbopt_status status = opened->file ? decompress(stream) : mbopt_file_status(errno);
    if (!opened->file)
        mbopt_set_error("%s: cannot open it: %s", opened->name, mbopt_last_error());
    if (status != MBOPT_OK) {
        mbopt_stream_close(*stream);
        *stream = NULL;
    }
    return status;
}

mbopt_status mbopt_stream_reject(const mbopt_stream *stream, const char *problem)
{
    const bool failed = stream->status != MBOPT_OK;
    return mbopt_fail(failed ? stream->status : MBOPT_ERR_DATA, "%s: %s", stream->name,
                      failed ? stream->failure : problem);
}
