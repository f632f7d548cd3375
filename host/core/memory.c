#include "core/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/error.h"
#include "math/inline.h"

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

static const char *scratch_folder(void)
{
    const char *folder = secure_getenv("TMPDIR");
    return folder && *folder ? folder : "/var/tmp";
}

mbopt_status mbopt_scratch_fail(int error)
{
    const mbopt_status status = mbopt_file_status(error);
    return mbopt_fail(status,
                      "cannot keep a temporary file in %s: %s; set TMPDIR to another folder",
                      scratch_folder(), mbopt_last_error());
}

mbopt_status mbopt_scratch_open(int *file)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/mbopt-XXXXXX", scratch_folder());
    *file = mkostemp(path, O_CLOEXEC);
    if (*file < 0)
        return mbopt_scratch_fail(errno);
    unlink(path);
    return MBOPT_OK;
}

mbopt_status mbopt_scratch_pages(size_t bytes, void **pages)
{
    int file;
    const mbopt_status status = mbopt_scratch_open(&file);
    if (status != MBOPT_OK)
        return status;
    /* A full disk is an error here, where later it would be a signal. */
    int error = posix_fallocate(file, 0, (off_t)mapped_bytes(bytes));
    if (!error) {
        void *start = mmap(NULL, mapped_bytes(bytes), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        if (start == MAP_FAILED)
            error = errno;
        else
            *pages = start;
    }
    close(file);
    return error ? mbopt_scratch_fail(error) : MBOPT_OK;
}

static int64_t number_in_file(const char *path)
{
    char text[32] = "";
    FILE *file = fopen(path, "re");
    const int64_t number = file && fgets(text, sizeof text, file) ? strtoll(text, NULL, 10) : 0;
    if (file)
        fclose(file);
    return number > 0 ? number : INT64_MAX;
}

/* The lowest in a control group and those above it. This cuts up `group`. */
static int64_t limit_of_group(const char *mount, char *group, const char *name)
{
    int64_t limit = INT64_MAX;
    for (char *end = strchrnul(group, '\n'); end; end = strrchr(group, '/')) {
        char path[PATH_MAX];
        *end = '\0';
        snprintf(path, sizeof path, "%s%s/%s", mount, group, name);
        limit = mbopt_min(limit, number_in_file(path));
    }
    return limit;
}

static int64_t limit_of_machine(void)
{
    int64_t limit = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups)
        return limit;
    for (char line[1024]; fgets(line, sizeof line, groups);) {
        char *group = strchrnul(line, '/');
        if (strncmp(line, "0::", 3) == 0)
            limit = mbopt_min(limit, limit_of_group("/sys/fs/cgroup", group, "memory.max"));
        else if (strstr(line, ":memory:")) /* version 1 */
            limit = mbopt_min(
                limit, limit_of_group("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes"));
    }
    fclose(groups);
    return limit;
}

int64_t mbopt_memory_limit(void)
{
    static _Atomic int64_t machine; /* it takes several files to find */
    if (!machine)
        machine = limit_of_machine();
    struct rlimit data;
    return getrlimit(RLIMIT_DATA, &data) == 0 && data.rlim_cur < (rlim_t)machine
               ? (int64_t)data.rlim_cur
               : machine;
}
