/* Passes over all the sparse rows, for many sets of weights at once. See the back-end table. */
#pragma once

#include "sparse/slabs.h"

namespace mbopt::sparse {

struct KeptSlopes {
    float *values;
    bool on_host; // in pinned memory
};

class Passes {
public:
    /* Scratch memory is in proportion to the usual entries, unless the model needs more. */
    Passes(const Rows &rows, const Allowance &allowance, cudaStream_t stream);

    void mean_losses(const float *weights, int64_t count, double *losses);
    void gradients(const mbopt_pass &wanted); // whose `gradients` may be null too

    /* Queues a pass for weights on the card, laid out as weights_by_feature() leaves them. It
     * writes slopes[rows][sets][outputs], and returns what add_gradients() made of them. */
    const double *keep_slopes(const float *turned, int sets, KeptSlopes slopes);

private:
    /* On the card, until the next pass. */
    struct Totals {
        RowSums sums;
        double *gradients;
    };

    Totals queue_pass(float delta, const float *turned, int sets, bool with_gradients,
                      KeptSlopes kept);
    void pass_once(const mbopt_pass &results);
    const float *upload_weights(const float *weights, int columns);
    void heed_offsets(double *gradients, int columns) const;

    const Rows &rows;
    const int64_t usual_entries;
    cudaStream_t stream;
    Slabs slabs;
    GrowingBuffer<float> given, by_feature, scores, shared_sums;
    GrowingBuffer<unsigned> arrivals;
    GrowingBuffer<double> row_sums, means, gradient;
};

} // namespace mbopt::sparse
