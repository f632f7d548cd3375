/* Many arrays in one allocation. Carve them once to find its size, allocate, and carve them again.
 */
#pragma once

#include "train/backend.h"

/* Start from zero. */
typedef struct {
    void *pages;
    size_t bytes, carved;
} mbopt_pool;

/* The next array, zeroed; NULL until the pool is allocated. */
void *mbopt_carve(mbopt_pool *pool, int64_t count, size_t size);

/* `problem` is for the message. */
mbopt_status mbopt_pool_allocate(mbopt_pool *pool, const mbopt_problem *problem);
void mbopt_pool_free(mbopt_pool *pool);
