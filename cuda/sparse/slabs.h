/* A pass takes the rows a *slab* at a time, which bounds their scores and keeps their slopes in
 * cache. What the card has no room to hold of a slab is made again for each pass. */
#pragma once

#include "sparse/allowance.h"
#include "sparse/courier.h"
#include "sparse/products.h"

namespace mbopt::sparse {

struct Slab {
    Problem problem; // of its rows alone
    MarkedList by_row, by_feature;
};

class Slabs {
public:
    Slabs(const Rows &rows, const Allowance &allowance, cudaStream_t stream);

    /* Calls visit(slab) in order, each once what makes it ready has been queued. */
    template <typename Visit>
    void for_each(bool with_transpose, Visit visit)
    {
        if (with_transpose)
            prepare_transposes();
        for (const Held &slab : held)
            visit(open(slab, with_transpose));
    }

    int64_t most_rows = 0, most_tiles = 0; // of one slab

private:
    struct Sorting {
        Buffer<uint32_t> keys; // unsorted, then sorted
        Buffer<Entry> entries;
        GrowingBuffer<char> room;
    };

    struct Transpose {
        Buffer<Entry> entries;
        Buffer<Tile> tiles;
    };

    struct Held {
        RowRange rows;
        int64_t entries;
        Buffer<Tile> row_tiles;
        Transpose transpose;
    };

    void divide_rows();
    Sorting make_sorting() const;
    Transpose make_transpose(int64_t entries) const;
    void cut_rows(const Problem &own, const Held &slab, Tile *tiles) const;
    void transpose(const Problem &own, const Held &slab, Sorting &with, const Transpose &to) const;
    void prepare_transposes();
    Slab open(const Held &slab, bool with_transpose);

    const Rows &rows;
    const Allowance &allowance;
    cudaStream_t stream;
    const int64_t marks; // in a slab's transpose, which otherwise needs its keys
    int64_t most_entries = 0;
    std::vector<Held> held;
    bool has_transposes = false;

    // For the slab at hand.
    Courier courier;
    Buffer<Tile> row_tiles;
    Sorting sorting;
    Transpose passing;
};

} // namespace mbopt::sparse
