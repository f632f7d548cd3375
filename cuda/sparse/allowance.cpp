#include "sparse/allowance.h"

#include <algorithm>

#include "sparse/steps/stage.h"

namespace mbopt::sparse {
namespace {

/* A power of two, so that a little more or less free memory seldom changes the order of a sum. */
int64_t usual_entries_for(int64_t budget)
{
    constexpr int64_t FEWEST = 64, MOST = 8 << 20;
    int64_t entries = FEWEST;
    while (entries < MOST && 2 * entries * STAGED_ENTRY_BYTES <= budget / 16)
        entries *= 2;
    return entries;
}

} // namespace

Allowance::Allowance(const mbopt_problem &source, int64_t budget)
    : usual_entries(usual_entries_for(budget))
{
    constexpr int64_t BYTES_PER_WEIGHT = 48; // with its state, its gradient and their copies
    constexpr int64_t SCRATCH_PER_USUAL_ENTRY = 6 * STAGED_ENTRY_BYTES;
    const int64_t features = source.rows.features;
    const int64_t entries = mbopt_entry_count(&source.rows) + source.rows.count;
    const int64_t rows = entries * int64_t{sizeof(Entry)} + source.rows.count * ROW_BYTES;
    promised_bytes = usual_entries * SCRATCH_PER_USUAL_ENTRY;
    int64_t spare = budget - promised_bytes - mbopt_weight_count(&source) * BYTES_PER_WEIGHT - rows;
    holds_rows = spare >= 0 || rows <= budget / 8; // streaming so few would make no room

    const int64_t slab =
        std::min(entries, std::max(2 * usual_entries, ENTRIES_PER_MARK * features));
    const int64_t transpose =
        (entries + mbopt_ceil_div(entries, slab) * features) * int64_t{sizeof(Entry)} +
        (slab + features) * STAGED_ENTRY_BYTES;
    holds_transpose = transpose <= spare;
    if (holds_transpose) {
        promised_bytes += transpose;
        spare -= transpose;
    }
    most_entries = std::max(usual_entries, spare / 2 / STAGED_ENTRY_BYTES);
}

} // namespace mbopt::sparse
