#include "cpu/pool.h"

#include <inttypes.h>
#include <sanitizer/asan_interface.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"

enum {
    ALIGNMENT = 128,      /* no two threads share a line, or a pair fetched together */
    SMALL_POOL = 96 << 10 /* fresh pages would cost more than predicting a thousand rows */
};

void *mbopt_carve(mbopt_pool *pool, int64_t count, size_t size)
{

    const int64_t bytes = count * (int64_t)size, padded = mbopt_round_up(bytes + 1, ALIGNMENT);
    if (!pool->pages) {
        pool->bytes += padded;
        return NULL;
    }
    char *start = (char *)pool->pages + pool->carved;
    pool->carved += padded;
    ASAN_POISON_MEMORY_REGION(start + bytes, padded - bytes);
    return start;
}

mbopt_status mbopt_pool_allocate(mbopt_pool *pool, const mbopt_problem *problem)
{
    if (pool->bytes > SMALL_POOL)
        pool->pages = mbopt_pages_alloc(pool->bytes);
    else if ((pool->pages = aligned_alloc(ALIGNMENT, pool->bytes)))
        memset(pool->pages, 0, pool->bytes);
    if (pool->pages)
        return MBOPT_OK;
    return mbopt_fail(MBOPT_ERR_MEMORY, "no memory to work on %d x %" PRId64 " weights (%.1f GB)",
                      problem->outputs, problem->rows.features, 1e-9 * (double)pool->bytes);
}

void mbopt_pool_free(mbopt_pool *pool)
{
    if (pool->pages)
        ASAN_UNPOISON_MEMORY_REGION(pool->pages, pool->bytes);
    if (pool->bytes > SMALL_POOL)
        mbopt_pages_free(pool->pages, pool->bytes);
    else
        free(pool->pages);
    *pool = (mbopt_pool){0};
}
