#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_read_after("\0\0", 2, bytes, size);
    return 0;
}
