#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_read(fuzz_file(bytes, size), MBOPT_READ_OPTIONS_INIT);
    return 0;
}
