#include "fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "data/labels.h"

void fuzz_abort(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: not %s; the last error was: %s\n", file, line, condition,
            mbopt_last_error());
    abort();
}

static const char *file_of_parts(const void *first, size_t first_size, const void *second,
                                 size_t second_size)
{
    static int file = -1;
    static char path[32];
    if (file < 0) {
        file = memfd_create("input", 0);
        snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    }
    REQUIRE(ftruncate(file, 0) == 0);
    REQUIRE(pwrite(file, first, first_size, 0) == (ssize_t)first_size);
    REQUIRE(pwrite(file, second, second_size, (off_t)first_size) == (ssize_t)second_size);
    return path;
}

const char *fuzz_file(const void *bytes, size_t size)
{
    return file_of_parts("", 0, bytes, size);
}

uint64_t fuzz_check_rows(const mbopt_data *data)
{
    const mbopt_rows *rows = &data->rows;
    REQUIRE(rows->count > 0 && rows->features > 0);
    REQUIRE(!data->labels || data->labels->first_missing || data->labels->count == rows->count);
    uint64_t hash = rows->count;
    for (int64_t i = 0; i < rows->count; i++)
        for (int64_t k = 0, previous = -1; k < mbopt_row_length(rows, i); k++) {
            const int64_t column = mbopt_entry_column(rows, i, k);
            const float value = mbopt_entry_value(rows, i, k);
            REQUIRE(column > previous && column < rows->features && isfinite(value));
            previous = column;
            uint32_t bits;
            memcpy(&bits, &value, sizeof bits);
            if (value != 0)
                hash = ((hash * 31 + i) * 31 + column) * 31 + bits;
        }
    return hash;
}

void fuzz_read(const char *path, mbopt_read_options options)
{
    mbopt_data *data, *again;
    options.threads = 1;
    if (mbopt_data_read_with(path, &options, &data) != MBOPT_OK) {
        REQUIRE(!data && strstr(mbopt_last_error(), path));
        return;
    }
    options.like = data;
    options.storage = MBOPT_STORAGE_SPARSE;
    const uint64_t hash = fuzz_check_rows(data);
    /* What was guessed of a table may be refused the second time, but never guessed otherwise. */
    if (mbopt_data_read_with(path, &options, &again) == MBOPT_OK)
        REQUIRE(fuzz_check_rows(again) == hash);
    else
        REQUIRE(data->recipe);
    mbopt_data_free(again);
    mbopt_data_free(data);
}

void fuzz_read_after(const char *magic, size_t magic_size, const uint8_t *bytes, size_t size)
{
    const size_t replaced = size < magic_size ? size : magic_size;
    const char *path = file_of_parts(magic, magic_size, bytes + replaced, size - replaced);
    fuzz_read(path, MBOPT_READ_OPTIONS_INIT);

    mbopt_data *data; /* and as the labels of itself */
    if (mbopt_data_read(path, path, NULL, &data) == MBOPT_OK)
        fuzz_check_rows(data);
    mbopt_data_free(data);
}
