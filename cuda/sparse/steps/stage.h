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

/* Whether every step has the same one. */
inline bool has_one_batch(const mbopt_sampler &sampler)
{
    return sampler.kind == MBOPT_SAMPLING_CYCLIC && sampler.steps_per_pass == 1;
}

/* What is known of a leg's batches before they are staged. A *line* is a slot of a batch. */
struct Lines {
    int64_t *starts;  // [steps][seeds][slots], and one more: of its entries, in all of theirs
    int64_t *sources; // of its row, in the rows'
    Label *labels;
    int64_t *step_starts; // [steps + 1]
};

/* The lines of some steps, and the entries that their sources point to. */
struct Unstaged {
    const int64_t *starts, *sources;
    const Label *labels;
    const Entry *rows;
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

    /* Returns how many of the job's steps, up to `most_steps`, to stage at once. It makes room. */
    int64_t prepare(const Job &job, int64_t most_steps);

    /* More are staged at once only if one step has them. */
    int64_t most_usual_entries() const
    {
        return usual_entries + usual_entries / 8;
    }

    /* Queues the staging of the lines' first `steps`, which have `entries`. It leaves the ids to
     * the caller. */
    Staged fill(const Job &job, const Unstaged &lines, int64_t steps, int64_t entries);

    cudaStream_t stream;

private:
    void reserve(const Job &job, int64_t steps, int64_t entries);

    const int64_t usual_entries;
    int64_t most_entries = 0, most_tiles = 0;
    Buffer<uint32_t> keys; // each of these has two halves: by row, and by feature
    Buffer<Entry> staged_entries;
    Buffer<Tile> tiles;
    GrowingBuffer<char> sort_room;
};

} // namespace mbopt::sparse
