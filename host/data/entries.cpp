#include "data/entries.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

// Neither search ends early, so that both vectorise.
bool mbopt_columns_rise(const int32_t *columns, int64_t count)
{
    int falls = 0;
    for (int64_t k = 1; k < count; k++)
        falls |= columns[k] <= columns[k - 1];
    return !falls;
}

bool mbopt_values_have_zero(const float *values, int64_t count)
{
    int found = 0;
    for (int64_t k = 0; k < count; k++)
        found |= values[k] == 0;
    return found;
}

bool mbopt_entries_sort(const mbopt_entries *entries)
{
    constexpr int64_t usual_count = 1024;
    const auto [columns, values, count] = *entries;
    uint64_t on_stack[usual_count];
    auto *keys = count <= usual_count
                     ? on_stack
                     : static_cast<uint64_t *>(std::malloc(count * sizeof(uint64_t)));
    if (!keys)
        return false;
    uint64_t *end = keys;
    for (int64_t k = 0; k < count; k++) {
        uint32_t bits;
        std::memcpy(&bits, &values[k], sizeof bits);
        *end++ = static_cast<uint64_t>(columns[k]) << 32 | bits;
    }
    std::sort(keys, end);
    for (int64_t k = 0; k < count; k++) {
        const auto bits = static_cast<uint32_t>(keys[k]);
        columns[k] = static_cast<int32_t>(keys[k] >> 32);
        std::memcpy(&values[k], &bits, sizeof bits);
    }
    if (keys != on_stack)
        std::free(keys);
    return true;
}

void mbopt_entries_prune(mbopt_entries *entries, int32_t first, int32_t last)
{
    const auto [columns, values, count] = *entries;
    const bool in_range = count == 0 || (columns[0] >= first && columns[count - 1] <= last);
    if (in_range && !mbopt_values_have_zero(values, count))
        return;
    int64_t kept = 0;
    for (int64_t k = 0; k < count; k++) {
        columns[kept] = columns[k];
        values[kept] = values[k];
        kept += values[k] != 0 && columns[k] >= first && columns[k] <= last;
    }
    entries->count = kept;
}
