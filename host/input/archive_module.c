/* bzip2, xz and zstd through libarchive. A module, because loading libarchive and the libraries
 * behind it takes longer than the rest of start-up. */
#include <archive.h>
#include <stdbool.h>
#include <stdlib.h>

#include "input/decoder.h"
#include "mbopt.h"

typedef struct {
    struct archive *archive;
    mbopt_pull *pull;
    void *source;
    bool started;
} archive_state;

static la_ssize_t pull_block(struct archive *archive, void *context, const void **bytes)
{
    (void)archive;
    archive_state *state = context;
    return (la_ssize_t)state->pull(state->source, bytes);
}

static void *archive_open(mbopt_pull *pull, void *source)
{
    archive_state *state = malloc(sizeof *state);
    struct archive *archive = state ? archive_read_new() : NULL;
    if (!archive) {
        free(state);
        return NULL;
    }
    archive_read_support_filter_bzip2(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_zstd(archive);
    archive_read_support_format_raw(archive);
    archive_read_support_format_empty(archive);
    *state = (archive_state){.archive = archive, .pull = pull, .source = source};
    return state;
}

static size_t report(struct archive *archive, const char **failure)
{
    const char *cause = archive_error_string(archive);
    *failure = cause ? cause : "it cannot be decoded";
    return 0;
}

static size_t archive_read(void *context, void *buffer, size_t size, const char **failure)
{
    archive_state *state = context;
    struct archive *archive = state->archive;
    if (!state->started) {
        state->started = true;
        /* The raw format would pass on, as it is, a file that no filter recognises. */
        if (archive_read_open(archive, state, NULL, pull_block, NULL) != ARCHIVE_OK ||
            archive_filter_code(archive, 0) == ARCHIVE_FILTER_NONE)
            return report(archive, failure);
        struct archive_entry *entry;
        const int result = archive_read_next_header(archive, &entry);
        if (result != ARCHIVE_OK)
            return result == ARCHIVE_EOF ? 0 : report(archive, failure);
    }
    const la_ssize_t count = archive_read_data(archive, buffer, size);
    return count < 0 ? report(archive, failure) : (size_t)count;
}

static void archive_close(void *context)
{
    archive_state *state = context;
    archive_read_free(state->archive);
    free(state);
}

MBOPT_API const mbopt_decoder mbopt_archive_decoder_v1 = {archive_open, archive_read,
                                                          archive_close};
