/* CUB's device-wide algorithms, which are slow to compile and so are kept in one file. */
#pragma once

#include "runtime/handles.h"
#include "sparse/lists/list.h"

namespace mbopt::sparse {

struct KeyedList {
    uint32_t *keys;
    Entry *entries;
};

/* Queues a stable sort by keys that are below `key_limit`, and leaves `from` as it is. */
void sort_entries(KeyedList from, KeyedList to, int64_t count, int64_t key_limit,
                  GrowingBuffer<char> &room, cudaStream_t stream);

/* The room that it needs. */
int64_t sort_bytes(int64_t count, int64_t key_limit);

/* Queues the replacing of each length by the sum of those before it. */
void lengths_to_starts(int64_t *lengths, int64_t count, GrowingBuffer<char> &room,
                       cudaStream_t stream);

} // namespace mbopt::sparse
