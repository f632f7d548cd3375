/* Host memory for large arrays. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Zeroed and page-aligned, on huge pages where it is large: rows are read in random order, and
 * small pages would cost a TLB miss each. NULL if it does not fit. Release with mbopt_pages_free.
 */
void *mbopt_pages_alloc(size_t bytes);
void mbopt_pages_free(void *pages, size_t bytes);

/* Like realloc, but it never copies, and pages that are added are zero. `pages` may be NULL. */
void *mbopt_pages_resize(void *pages, size_t old_bytes, size_t new_bytes);

/* The least of the machine's memory, the limits of the process's control groups, and RLIMIT_DATA.
 */
int64_t mbopt_memory_limit(void);
