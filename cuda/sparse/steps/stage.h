/* Batches never depend on the weights, so those of many steps are copied out and sorted by feature
 * ahead of them. Each step then reads two flat lists, and its gradient needs no atomics. */
#pragma once

#include "engine.h"
#include "sparse/steps/job.h"

namespace mbopt::sparse {

/* Two keyed lists, and a third that the sort uses. */
constexpr int64_t STAGED_ENTRY_BYTES = 3 * (sizeof(uint32_t) + sizeof(Entry));

/* Keys have 32 bits, which is a third less to sort. Each batch takes `keys` of them. */
inline int64_t batches_per_stage(int64_t keys)
{
    return (int64_t{1} << 32) / keys;
}

/* What is known of a leg's batches before they are staged. A *line* is a slot of a batch. */
struct Lines {
    int64_t *starts;  // [steps][seeds][slots], and one more: of its entries, in the leg's
    int64_t *sources; // of its row, in the problem's
    Label *labels;
    int64_t *step_starts; // [steps + 1]
};

/* Queues the filling of `lines` for the first `steps` of the draws. */
void measure_lines(const Job &job, const Draws &draws, int64_t steps, const Lines &lines,
                   GrowingBuffer<char> &room, cudaStream_t stream);

/* The memory that batches are staged in. It grows to the most that is asked of it. */
class Stage {
public:
    Stage(cudaStream_t stream, int64_t usual_entries) : stream(stream), usual_entries(usual_entries)
    {
    }

    /* Waits for the stream if it has to grow. */
    void reserve(const Job &job, int64_t steps, int64_t entries);

    /* Queues the staging of `steps` of the lines' steps from `first`, which have `entries`. */
    Staged fill(const Job &job, const Lines &lines, int64_t first, int64_t steps, int64_t entries);

    cudaStream_t stream;
    const int64_t usual_entries; // more are staged at once only if one step has them

private:
    int64_t most_entries = 0, most_tiles = 0;
    Buffer<uint32_t> keys; // each of these has two halves: by row, and by feature
    Buffer<Entry> staged_entries;
    Buffer<Tile> tiles;
    GrowingBuffer<char> sort_room;
};

} // namespace mbopt::sparse
