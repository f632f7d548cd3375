#include <string.h>

#include "fuzz.h"

static mbopt_status count_rows(const mbopt_data *batch, void *rows)
{
    *(int64_t *)rows += mbopt_data_rows(batch);
    return MBOPT_OK;
}

static void check_remark(const char *text, void *path)
{
    REQUIRE(strstr(text, path));
}

/* Any file may be given to a model of another. */
static void predict_from(const char *path, mbopt_read_options options)
{
    static mbopt_data *training;
    if (!training)
        REQUIRE(mbopt_data_read(TEST_FIXTURES "/inputs/mixed.csv", NULL, NULL, &training) ==
                MBOPT_OK);
    int64_t rows = 0;
    options.like = training;
    if (mbopt_data_stream(path, &options, count_rows, &rows) == MBOPT_OK)
        REQUIRE(rows > 0);
}

/* The length chooses the flags, so that a sample is an input as it stands. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const char *path = fuzz_file(bytes, size);
    mbopt_read_options options = MBOPT_READ_OPTIONS_INIT;
    options.threads = 1;
    options.on_remark = check_remark;
    options.context = (void *)path;
    const size_t choice = size % 16;
    options.separator = "\0\0\0\0\0\0\0\0,;\t ,,,,"[choice];
    options.header = choice == 1   ? MBOPT_HEADER_YES
                     : choice == 2 ? MBOPT_HEADER_NO
                                   : MBOPT_HEADER_AUTO;
    options.encoding = choice == 3 ? "windows-1252" : NULL;
    options.decimal = choice == 4 ? ',' : '\0';
    options.label_column = choice == 12 ? "1" : NULL;
    options.ignore_columns = choice == 13 ? "2" : NULL;
    options.text_columns = choice == 14 ? "1,2" : NULL;
    options.skip_lines = choice == 15;
    fuzz_read(path, options);
    predict_from(path, options);
    return 0;
}
