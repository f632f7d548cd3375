/* Brings some of the host's rows to the card, while the card works on those before them. */
#pragma once

#include <vector>

#include "runtime/conveyor.h"
#include "sparse/rows.h"

namespace mbopt::sparse {

/* It lasts for the work that is queued before the next is sent. */
struct Parcel {
    Problem problem; // of its rows alone
    const mbopt_row_id *ids;
};

class Courier {
public:
    Courier(const Rows &rows, cudaStream_t stream) : rows(rows), conveyor(stream)
    {
    }

    /* Waits for the stream if it has to grow. */
    void reserve(int64_t lines, int64_t entries);

    /* For steps: each row ends with `extras` copies of its own entry. The blank row has nothing. */
    Parcel send(const std::vector<mbopt_row_id> &ids, int extras);

    /* For a pass. */
    Problem send(RowRange range);

private:
    template <typename RowAt, typename NoteOf>
    auto pack(int64_t lines, int ends, RowAt row_at, NoteOf note_of);

    const Rows &rows;
    Conveyor conveyor;
    std::vector<int64_t> starts;
};

} // namespace mbopt::sparse
