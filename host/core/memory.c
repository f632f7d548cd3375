#include "core/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGE_BYTES = 2 << 20 };

/* Linux aligns a mapping to huge pages only if its length is a multiple of their size. */
static size_t mapped_bytes(size_t bytes)
{
    return bytes < HUGE_PAGE_BYTES ? bytes : bytes + -bytes % HUGE_PAGE_BYTES;
}

static void *prefer_huge_pages(void *pages, size_t bytes)
{
    if (pages == MAP_FAILED)
        return NULL;
    if (bytes >= HUGE_PAGE_BYTES)
        madvise(pages, mapped_bytes(bytes), MADV_HUGEPAGE);
    return pages;
}

void *mbopt_pages_alloc(size_t bytes)
{
    void *pages =
        mmap(NULL, mapped_bytes(bytes), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return prefer_huge_pages(pages, bytes);
}

void *mbopt_pages_resize(void *pages, size_t old_bytes, size_t new_bytes)
{
    if (!pages)
        return mbopt_pages_alloc(new_bytes);
    pages = mremap(pages, mapped_bytes(old_bytes), mapped_bytes(new_bytes), MREMAP_MAYMOVE);
    return prefer_huge_pages(pages, new_bytes);
}

void mbopt_pages_free(void *pages, size_t bytes)
{
    if (pages)
        munmap(pages, mapped_bytes(bytes));
}

int64_t mbopt_memory_limit(void)
{
    int64_t limit = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    FILE *file = fopen("/sys/fs/cgroup/memory.max", "re");
    if (!file)
        return limit;
    char text[32];
    const int64_t group_limit = fgets(text, sizeof text, file) ? strtoll(text, NULL, 10) : 0;
    fclose(file);
    return group_limit > 0 && group_limit < limit ? group_limit : limit;
}
