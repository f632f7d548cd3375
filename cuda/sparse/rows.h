/* Sparse rows on the card. */
#pragma once

#include <vector>

#include "runtime/handles.h"
#include "sparse/lists/list.h"
#include "train/backend.h"

namespace mbopt::sparse {

/* Each row ends with an entry of its own, so none is empty and the entries alone tell where rows
 * end. Its index is `features`, and its value is the row's overlap with the offsets (see
 * math/absence.h). Row `count`, which pads short batches, has no entries at all. */
struct Problem {
    const Entry *entries;
    const int64_t *starts; // [count + 2]
    const Label *labels;
    const float *squared_lengths; // of each row less the offsets, with the intercept's 1
    const float *offsets;         // null if there are none
    float offset_squares;
    int64_t count;
    uint32_t features;
    int outputs;
    bool intercept;
    mbopt_loss loss;
    float delta;
};

class Rows {
public:
    /* Returns once they are ready. */
    Rows(const mbopt_problem &source, cudaStream_t stream);

    /* Where a row starts among the card's entries. */
    int64_t start_of(int64_t row) const
    {
        return source.rows.starts[row] - source.rows.starts[0] + row;
    }

    const mbopt_problem &source;
    Problem problem = {};

private:
    Buffer<Entry> entries;
    Buffer<int64_t> starts;
    Buffer<Label> labels;
    Buffer<float> squared_lengths, offsets;
};

/* Uploads value_at(0), value_at(1), ..., with few of them on the host at a time, and waits. */
template <typename ValueAt>
auto upload(int64_t count, const char *what, cudaStream_t stream, ValueAt value_at)
{
    constexpr int64_t AT_ONCE = 1 << 20;
    using T = decltype(value_at(0));
    Buffer<T> buffer = allocate<T>(count, what);
    std::vector<T> values(mbopt_min(count, AT_ONCE));
    for (int64_t first = 0; first < count; first += AT_ONCE) {
        const int64_t taken = mbopt_min(count - first, AT_ONCE);
        for (int64_t i = 0; i < taken; i++)
            values[i] = value_at(first + i);
        copy_async(buffer.get() + first, values.data(), taken, cudaMemcpyHostToDevice, stream);
        wait(stream, "uploading");
    }
    return buffer;
}

} // namespace mbopt::sparse
