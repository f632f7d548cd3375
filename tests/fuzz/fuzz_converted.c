#include <string.h>

#include "fuzz.h"

static mbopt_status accept(const mbopt_data *batch, void *context)
{
    (void)context;
    REQUIRE(mbopt_data_rows(batch) > 0);
    return MBOPT_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const char *path = fuzz_file(bytes, size);
    mbopt_read_options options = MBOPT_READ_OPTIONS_INIT;
    fuzz_read(path, options);

    /* Whatever can be copied can be streamed, and its last share mapped. */
    mbopt_data *whole, *share;
    if (size < 9 || memcmp(bytes + 4, "\0\0\0\0{", 5) != 0 ||
        mbopt_data_read(path, NULL, NULL, &whole))
        return 0;
    options.like = whole;
    REQUIRE(mbopt_data_stream(path, &options, accept, NULL) == MBOPT_OK);
    options.map = MBOPT_MAP_YES;
    options.shares = mbopt_data_rows(whole) > 1 ? 2 : 1;
    options.share = options.shares - 1;
    REQUIRE(mbopt_data_read_with(path, &options, &share) == MBOPT_OK);
    fuzz_check_rows(share);
    mbopt_data_free(share);
    mbopt_data_free(whole);
    return 0;
}
