#include "support/bytes.h"

#include <CUnit/CUnit.h>

FILE *create_file(const char *path)
{
    remove(path); /* some file systems flush a file that is truncated and written again */
    FILE *file = fopen(path, "wb");
    CU_ASSERT_PTR_NOT_NULL_FATAL(file);
    return file;
}

const char *write_bytes(const char *path, const void *bytes, size_t size)
{
    FILE *file = create_file(path);
    CU_ASSERT(fwrite(bytes, 1, size, file) == size);
    CU_ASSERT(fclose(file) == 0);
    return path;
}

size_t load_bytes(const char *path, void *bytes, size_t capacity)
{
    FILE *file = fopen(path, "rb");
    CU_ASSERT_PTR_NOT_NULL_FATAL(file);
    const size_t size = fread(bytes, 1, capacity, file);
    CU_ASSERT(feof(file));
    fclose(file);
    CU_ASSERT_FATAL(size < capacity);
    return size;
}
