#include "data/block.h"

#include <sys/mman.h>

#include "core/memory.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* Linux before 5.14 refuses it, which costs only time */
#endif

enum { LEAST_BYTES = 4 << 10, LEAST_SHED_BYTES = 2 << 20 };

static bool resize(mbopt_block *block, size_t bytes)
{
    if (bytes < LEAST_BYTES)
        bytes = LEAST_BYTES;
    void *start = mbopt_pages_resize(block->start, block->bytes, bytes);
    if (start)
        *block = (mbopt_block){start, bytes};
    return start;
}

bool mbopt_block_reserve(mbopt_block *block, size_t bytes)
{
    if (block->start && bytes <= block->bytes)
        return true;
    const size_t ample = block->bytes + block->bytes / 2;
    return resize(block, bytes > ample ? bytes : ample);
}

void mbopt_block_touch(const mbopt_block *block, size_t offset, size_t bytes)
{
    if (offset + bytes <= block->bytes)
        madvise((char *)block->start + offset, bytes, MADV_POPULATE_WRITE);
}

void mbopt_block_shed(mbopt_block *block, size_t bytes)
{
    if (bytes + LEAST_SHED_BYTES <= block->bytes)
        resize(block, bytes);
}

void mbopt_block_free(mbopt_block *block)
{
    mbopt_pages_free(block->start, block->bytes);
    *block = (mbopt_block){0};
}
