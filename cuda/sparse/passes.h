/* Passes over all the sparse rows, for many sets of weights at once. See the back-end table. */
#pragma once

#include "sparse/products.h"

namespace mbopt::sparse {

class Passes {
public:
    /* Scratch memory is in proportion to `usual_entries`, unless the model needs more. */
    Passes(const Rows &rows, int64_t usual_entries, cudaStream_t stream);

    void mean_losses(const float *weights, int64_t count, double *losses);
    void gradients(const mbopt_pass &wanted); // whose `gradients` may be null too

private:
    /* Rows go a slab at a time, which bounds their scores and keeps their slopes in the L2 cache.
     */
    struct Slab {
        RowRange rows;
        MarkedList by_row, by_feature;
        Buffer<Tile> row_tiles, feature_tiles;
        Buffer<Entry> transpose; // made for the first gradient
    };

    int64_t entries_of(RowRange range) const;
    void transpose_slabs();

    void pass_once(const mbopt_pass &results);
    const float *upload_weights(const float *weights, int columns);
    void heed_offsets(double *gradients, int columns) const;

    const Rows &rows;
    const int64_t usual_entries;
    cudaStream_t stream;
    std::vector<Slab> slabs;
    int64_t most_rows = 0, most_tiles = 0; // of a slab
    GrowingBuffer<float> given, by_feature, scores, shared_sums;
    GrowingBuffer<unsigned> arrivals;
    GrowingBuffer<double> row_sums, gradient;
};

} // namespace mbopt::sparse
