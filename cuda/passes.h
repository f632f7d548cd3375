/* Passes over all the rows, for many sets of weights at once. See the back-end table. */
#pragma once

#include "cublas/blas.h"
#include "rows.h"

namespace mbopt {

class Passes {
public:
    /* `blas` works on `stream`. */
    Passes(Rows &rows, const Blas &blas, cudaStream_t stream)
        : rows(rows), blas(blas), stream(stream)
    {
    }

    void mean_losses(const float *weights, int64_t count, double *losses);
    void gradients(const mbopt_pass &wanted);

private:
    template <typename Visit>
    void average(Problem problem, int64_t most_rows, const float *weights, Visit visit,
                 double *losses, double *second_moments);

    Rows &rows;
    const Blas &blas;
    cudaStream_t stream;
    GrowingBuffer<float> padded_weights, scores, gradient;
    GrowingBuffer<double> sums, long_sums;
};

} // namespace mbopt
