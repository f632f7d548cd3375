#include "fuzz.h"
#include "input/format.h"

/* Tables have a target of their own, and would take most of this one's time. */
static bool is_table(const char *path)
{
    mbopt_stream *stream;
    mbopt_format format;
    const bool is_known = mbopt_stream_open(path, &stream) == MBOPT_OK &&
                          mbopt_format_detect(&stream, NULL, &format) == MBOPT_OK;
    mbopt_stream_close(stream);
    return is_known && format == MBOPT_FORMAT_CSV;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const char *path = fuzz_file(bytes, size);
    if (!is_table(path))
        fuzz_read(path, MBOPT_READ_OPTIONS_INIT);
    return 0;
}
