#include "sparse/lists/sort.h"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

namespace mbopt::sparse {

/* CUB reports the thread's last error as its own, even one that our caller has dealt with. A card
 * that has failed goes on saying so. */
static void forget_earlier_error()
{
    cudaGetLastError();
}

/* With no room, CUB only sets `bytes`. */
static void call_sort(void *room, size_t &bytes, KeyedList from, KeyedList to, int64_t count,
                      int64_t key_limit, cudaStream_t stream)
{
    int bits = 1;
    while (int64_t{1} << bits < key_limit)
        bits++;
    forget_earlier_error();
    check(cub::DeviceRadixSort::SortPairs(room, bytes, from.keys, to.keys, from.entries, to.entries,
                                          count, 0, bits, stream),
          "sorting entries");
}

int64_t sort_bytes(int64_t count, int64_t key_limit)
{
    size_t bytes = 0;
    call_sort(nullptr, bytes, {}, {}, count, key_limit, nullptr);
    return static_cast<int64_t>(bytes);
}

void sort_entries(KeyedList from, KeyedList to, int64_t count, int64_t key_limit,
                  GrowingBuffer<char> &room, cudaStream_t stream)
{
    size_t bytes = sort_bytes(count, key_limit);
    call_sort(room.reserve(static_cast<int64_t>(bytes), "sorting entries", stream), bytes, from, to,
              count, key_limit, stream);
}

void lengths_to_starts(int64_t *lengths, int64_t count, GrowingBuffer<char> &room,
                       cudaStream_t stream)
{
    size_t bytes = 0;
    const auto scan = [&](void *place) {
        check(cub::DeviceScan::ExclusiveSum(place, bytes, lengths, count, stream),
              "counting entries");
    };
    forget_earlier_error();
    scan(nullptr);
    scan(room.reserve(static_cast<int64_t>(bytes), "counting entries", stream));
}

} // namespace mbopt::sparse
