#include "data/mapping.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/error.h"
#include "core/memory.h"

mbopt_status mbopt_mapping_open(int file, const char *name, int64_t offset, size_t bytes,
                                mbopt_mapping *mapping)
{
    const int64_t lead = offset % sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, lead + bytes, PROT_READ, MAP_SHARED, file, offset - lead);
    if (pages == MAP_FAILED) {
        const mbopt_status status = mbopt_file_status(errno);
        return mbopt_fail(status, "%s: cannot map it: %s", name, mbopt_last_error());
    }
    *mapping = (mbopt_mapping){pages + lead, bytes};
    return MBOPT_OK;
}

static size_t lead_of(const mbopt_mapping *mapping)
{
    return (uintptr_t)mapping->start % sysconf(_SC_PAGESIZE);
}

void mbopt_mapping_close(mbopt_mapping *mapping)
{
    if (mapping->start)
        munmap((char *)mapping->start - lead_of(mapping), lead_of(mapping) + mapping->bytes);
    *mapping = (mbopt_mapping){0};
}

void mbopt_mapping_release(const mbopt_mapping *mapping)
{
    madvise((char *)mapping->start - lead_of(mapping), lead_of(mapping) + mapping->bytes,
            MADV_DONTNEED);
}

/* A copy lies on huge pages and cannot change under us. Half of the memory is left for the rest. */
bool mbopt_mapping_is_wanted(mbopt_map choice, double bytes)
{
    return choice == MBOPT_MAP_AUTO ? 2 * bytes > (double)mbopt_memory_limit()
                                    : choice == MBOPT_MAP_YES;
}
