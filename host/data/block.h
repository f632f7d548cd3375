/* An array that grows without being copied, and gives back its end as that is used up. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Start from {0}. */
typedef struct {
    void *start;
    size_t bytes;
} mbopt_block;

/* Makes room for at least `bytes`, which may move the block. New room is zero, and costs only
 * addresses until it is written. Returns false, and changes nothing, if there is no memory. */
bool mbopt_block_reserve(mbopt_block *block, size_t bytes);

/* Has the system provide the pages of this part now, and not when they are first written. Other
 * threads may write to them meanwhile. `offset` is a multiple of the size of a page. */
void mbopt_block_touch(const mbopt_block *block, size_t offset, size_t bytes);

/* Gives back what lies beyond `bytes`, if that is enough to be worth a system call. */
void mbopt_block_shed(mbopt_block *block, size_t bytes);

void mbopt_block_free(mbopt_block *block);
