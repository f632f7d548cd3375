/* svrg on the cuBLAS engine: the pass that sets the anchors, and their use in a step. See
 * train/backend.h. */
#pragma once

#include "cublas/blas.h"
#include "cublas/step.h"
#include "rows.h"

namespace mbopt {

class Anchors {
public:
    /* The job has a team per seed. `rows` and `blas` work on `stream`, and must outlive this. */
    Anchors(const Job &job, Rows &rows, const Blas &blas, cudaStream_t stream);

    /* Queues the pass, at the weights as they will be by then. It neither allocates nor waits. */
    void set();

    /* From the slopes of `count` slots of a step, for each team. */
    void subtract(StepNumber step, int64_t first, int64_t count, float *slopes) const;

private:
    const Job job;
    Rows &rows;
    const Blas &blas;
    cudaStream_t stream;
    const int64_t slab_rows;
    const Buffer<float> anchors; // [teams][rows and the blank one][padded_outputs]
    const Buffer<float> gradient;
    const Buffer<double> sums;
};

} // namespace mbopt
