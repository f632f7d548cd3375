/* Sparse rows as the card takes them. */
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

/* Of a row's start, label and squared length. */
constexpr int64_t ROW_BYTES = sizeof(int64_t) + sizeof(Label) + sizeof(float);

struct RowRange {
    int64_t first, count;
};

/* Writes a row's entries, and then its own entry `ends` times. */
void write_row(const mbopt_problem &source, int64_t row, int ends, Entry *to);
Label label_of(const mbopt_problem &source, int64_t row);
float squared_length_of(const mbopt_problem &source, int64_t row);

class Rows {
public:
    /* Returns once they are ready. Unless they are `held`, the problem has none of their arrays. */
    Rows(const mbopt_problem &source, bool held, int threads, cudaStream_t stream);

    /* What write_row() writes; 0 for the blank row. */
    int64_t length_of(int64_t row, int ends) const
    {
        return row < source.rows.count ? mbopt_row_length(&source.rows, row) + ends : 0;
    }

    /* Some rows that are held. Their starts still count from the first of all the entries. */
    Problem part(RowRange range) const;

    /* Where a row starts among the card's entries. */
    int64_t start_of(int64_t row) const
    {
        return source.rows.starts[row] - source.rows.starts[0] + row;
    }

    const mbopt_problem &source;
    const int threads; // that may copy them, as in the options
    Problem problem = {};

private:
    void upload_entries(cudaStream_t stream);
    void hold(cudaStream_t stream);

    Buffer<Entry> entries;
    Buffer<int64_t> starts;
    Buffer<Label> labels;
    Buffer<float> squared_lengths, offsets;
};

constexpr int64_t UPLOADED_AT_ONCE = 1 << 20;

/* Uploads value_at(0), value_at(1), ..., with few of them on the host at a time, and waits. */
template <typename ValueAt>
auto upload(int64_t count, const char *what, cudaStream_t stream, ValueAt value_at)
{
    using T = decltype(value_at(0));
    Buffer<T> buffer = allocate<T>(count, what);
    std::vector<T> values(mbopt_min(count, UPLOADED_AT_ONCE));
    for (int64_t first = 0; first < count; first += UPLOADED_AT_ONCE) {
        const int64_t taken = mbopt_min(count - first, UPLOADED_AT_ONCE);
        for (int64_t i = 0; i < taken; i++)
            values[i] = value_at(first + i);
        copy_async(buffer.get() + first, values.data(), taken, cudaMemcpyHostToDevice, stream);
        wait(stream, "uploading");
    }
    return buffer;
}

} // namespace mbopt::sparse
