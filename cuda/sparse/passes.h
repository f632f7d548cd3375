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

    /* Queues a pass for weights on the card, laid out as weights_by_feature() leaves them. It
     * writes slopes[rows][sets][outputs], and returns what add_gradients() made of them. */
    const double *keep_slopes(const float *turned, int sets, float *slopes);

private:
    /* Rows go a slab at a time, which bounds their scores and keeps their slopes in cache. */
    struct Slab {
        RowRange rows;
        MarkedList by_row, by_feature;
        Buffer<Tile> row_tiles, feature_tiles;
        Buffer<Entry> transpose; // made for the first gradient
    };

    /* On the card, until the next pass. */
    struct Totals {
        RowSums sums;
        double *gradients;
    };

    int64_t entries_of(RowRange range) const;
    void transpose_slabs();
    Totals queue_pass(const Problem &problem, const float *turned, int sets, bool with_gradients,
                      float *kept);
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
    GrowingBuffer<double> row_sums, means, gradient;
};

} // namespace mbopt::sparse
