/* Part of a file, seen as read-only memory. It counts against no limit on the process's own. */
#pragma once

#include "mbopt.h"

/* Start from {0}. */
typedef struct {
    const char *start;
    size_t bytes;
} mbopt_mapping;

/* The mapping outlives the descriptor. `name` is for messages. */
mbopt_status mbopt_mapping_open(int file, const char *name, int64_t offset, size_t bytes,
                                mbopt_mapping *mapping);
void mbopt_mapping_close(mbopt_mapping *mapping);

/* Takes what has been read out of the process's resident size. It can still be read. */
void mbopt_mapping_release(const mbopt_mapping *mapping);

/* Whether rows of this size, in a file that allows it, are to be mapped and not copied. */
bool mbopt_mapping_is_wanted(mbopt_map choice, double bytes);
