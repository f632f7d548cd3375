#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_read_after("\x93NUMPY", 6, bytes, size);
    return 0;
}
