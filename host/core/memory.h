/* Host memory for large arrays. */
#pragma once

#include "mbopt.h"

/* Zeroed and page-aligned, on huge pages where it is large: rows are read in random order, and
 * small pages would cost a TLB miss each. NULL if it does not fit. Release with mbopt_pages_free.
 */
void *mbopt_pages_alloc(size_t bytes);
void mbopt_pages_free(void *pages, size_t bytes);

/* Like realloc, but it never copies, and pages that are added are zero. `pages` may be NULL. */
void *mbopt_pages_resize(void *pages, size_t old_bytes, size_t new_bytes);

/* An empty file with no name, in $TMPDIR or else /var/tmp, which unlike /tmp is seldom in memory.
 */
mbopt_status mbopt_scratch_open(int *file);

/* Reports the errno of a call on such a file. */
mbopt_status mbopt_scratch_fail(int error);

/* Pages that lie in such a file, and count against no limit on memory. They can only shrink. */
mbopt_status mbopt_scratch_pages(size_t bytes, void **pages);

/* The least of the machine's memory, the limits of the process's control groups, and RLIMIT_DATA.
 */
int64_t mbopt_memory_limit(void);
