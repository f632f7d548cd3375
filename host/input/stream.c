#include "input/stream.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/module.h"
#include "data/printable.h"
#include "input/transcoder.h"
#include "math/inline.h"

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

void mbopt_stream_close(mbopt_stream *stream)
{
    for (mbopt_stream *source; stream; stream = source) {
        source = stream->source;
        if (stream->decoder_state)
            stream->decoder->close(stream->decoder_state);
        if (stream->file && stream->file != stdin)
            fclose(stream->file);
        free(stream);
    }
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
    const mbopt_stream *source = stream->source;
    if (source->status != MBOPT_OK && (count == 0 || stream->decoder != &mbopt_transcoder))
        record_failure(stream, source->status, "", source->failure);
    else if (failure && stream->decoder == &mbopt_transcoder)
        record_failure(stream, MBOPT_ERR_DATA, "", failure);
    else if (failure && errno == ENOMEM)
        record_failure(stream, MBOPT_ERR_MEMORY, "no memory to decompress it", "");
    else if (failure && source->exhausted)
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
        stream->fetched += (int64_t)count;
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

/* Puts a stream in place of *stream that will read it through `decoder`, once that has a state. */
static mbopt_status add_layer(mbopt_stream **stream, const mbopt_decoder *decoder)
{
    mbopt_stream *decoded = stream_create((*stream)->name);
    if (!decoded)
        return no_memory((*stream)->name);
    decoded->source = *stream;
    decoded->decoder = decoder;
    *stream = decoded;
    return MBOPT_OK;
}

static mbopt_status decompress(mbopt_stream **stream)
{
    mbopt_stream *file = *stream;
    const mbopt_decoder *decoder;
    mbopt_status status = find_decoder(file, &decoder);
    if (status == MBOPT_OK && decoder)
        status = add_layer(stream, decoder);
    if (status != MBOPT_OK || !decoder)
        return status;
    (*stream)->decoder_state = decoder->open(pull_compressed, file);
    return (*stream)->decoder_state ? MBOPT_OK : no_memory(file->name);
}

mbopt_status mbopt_stream_transcode(mbopt_stream **stream, const char *encoding)
{
    const mbopt_status status = add_layer(stream, &mbopt_transcoder);
    return status == MBOPT_OK
               ? mbopt_transcoder_open((*stream)->source, encoding, &(*stream)->decoder_state)
               : status;
}

static int64_t position_in_file(const mbopt_stream *stream)
{
    return ftello(stream->file) - (stream->end - stream->next);
}

int64_t mbopt_stream_bytes_left(const mbopt_stream *stream)
{
    struct stat file;
    if (!stream->file || fstat(fileno(stream->file), &file) != 0 || !S_ISREG(file.st_mode))
        return -1;
    const int64_t left = file.st_size - position_in_file(stream);
    return left < 0 ? -1 : left;
}

mbopt_status mbopt_stream_copy_ahead(const mbopt_stream *stream, int64_t offset, size_t size,
                                     void *bytes)
{
    const ssize_t count =
        pread(fileno(stream->file), bytes, size, position_in_file(stream) + offset);
    if (count == (ssize_t)size)
        return MBOPT_OK;
    return mbopt_fail(MBOPT_ERR_FILE, "%s: cannot read it: %s", stream->name,
                      count < 0 ? strerror(errno) : "it has become shorter");
}

mbopt_status mbopt_stream_map_ahead(const mbopt_stream *stream, int64_t offset, size_t size,
                                    mbopt_mapping *mapping)
{
    return mbopt_mapping_open(fileno(stream->file), stream->name, position_in_file(stream) + offset,
                              size, mapping);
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

static mbopt_stream *bottom_of(const mbopt_stream *stream)
{
    while (stream->source)
        stream = stream->source;
    return (mbopt_stream *)stream;
}

bool mbopt_stream_can_rewind(const mbopt_stream *stream)
{
    stream = bottom_of(stream);
    return stream->file != stdin && mbopt_stream_bytes_left(stream) >= 0;
}

/* Takes `file`, unless it fails. */
static mbopt_status start_again(mbopt_stream **stream, FILE *file)
{
    mbopt_stream *fresh = stream_create((*stream)->name), *bottom = bottom_of(*stream);
    if (!fresh)
        return no_memory((*stream)->name);
    if (bottom->file == file)
        bottom->file = NULL;
    mbopt_stream_close(*stream);
    fresh->file = file;
    *stream = fresh;
    if (fseeko(file, 0, SEEK_SET) != 0)
        record_failure(fresh, MBOPT_ERR_FILE, "cannot read it again: ", strerror(errno));
    return MBOPT_OK;
}

mbopt_status mbopt_stream_rewind(mbopt_stream **stream)
{
    const mbopt_status status = start_again(stream, bottom_of(*stream)->file);
    return status == MBOPT_OK ? decompress(stream) : status;
}

static mbopt_status drain(mbopt_stream *stream, FILE *file)
{
    for (size_t count; (count = mbopt_stream_peek(stream, 1)) > 0; stream->next += count)
        if (fwrite(stream->next, 1, count, file) != count)
            return mbopt_scratch_fail(errno);
    if (stream->status != MBOPT_OK)
        return mbopt_stream_reject(stream, stream->failure);
    return fflush(file) == 0 ? MBOPT_OK : mbopt_scratch_fail(errno);
}

mbopt_status mbopt_stream_spool(mbopt_stream **stream)
{
    int descriptor;
    mbopt_status status = mbopt_scratch_open(&descriptor);
    if (status != MBOPT_OK)
        return status;
    FILE *file = fdopen(descriptor, "w+");
    if (!file) {
        close(descriptor);
        return no_memory((*stream)->name);
    }
    status = drain(*stream, file);
    if (status == MBOPT_OK)
        status = start_again(stream, file);
    if (status != MBOPT_OK)
        fclose(file);
    return status;
}

void mbopt_stream_skip(mbopt_stream *stream, int64_t count)
{
    const int64_t beyond = count - (stream->end - stream->next);
    if (beyond > 0 && stream->file && fseeko(stream->file, beyond, SEEK_CUR) == 0) {
        stream->next = stream->end;
        stream->fetched += beyond;
        return;
    }
    for (int64_t size; count > 0 && (size = (int64_t)mbopt_stream_peek(stream, 1)); count -= size)
        stream->next += mbopt_min(size, count);
}

mbopt_status mbopt_stream_reject(const mbopt_stream *stream, const char *problem)
{
    const bool failed = stream->status != MBOPT_OK;
    return mbopt_fail(failed ? stream->status : MBOPT_ERR_DATA, "%s: %s", stream->name,
                      failed ? stream->failure : problem);
}

mbopt_status mbopt_stream_check_end(const mbopt_stream *stream, int64_t line, mbopt_status status)
{
    if (stream->status == MBOPT_OK)
        return status;
    return stream->status == MBOPT_ERR_FILE ? mbopt_stream_reject(stream, stream->failure)
                                            : mbopt_fail(stream->status, "%s: line %" PRId64 ": %s",
                                                         stream->name, line, stream->failure);
}
