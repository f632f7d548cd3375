/* svrg on the cuBLAS engine: the pass that sets the anchors, and their use in a step. See
 * train/backend.h. */
#pragma once

#include "cublas/step.h"
#include "setting.h"

namespace mbopt {

class Anchors {
public:
    /* The job has a team per seed. What the setting refers to must outlive this. */
    Anchors(const Job &job, const Setting &setting);

    /* Queues the pass, at the weights as they will be by then. It allocates nothing. */
    void set();

    /* From the slopes of `count` slots of a step, for each team. */
    void subtract(StepNumber step, int64_t first, int64_t count, float *slopes) const;

private:
    const Job job;
    Rows &rows;
    const Blas &blas;
    Exchange &exchange;
    cudaStream_t stream;
    const int64_t slab_rows;
    const Buffer<float> anchors; // [teams][rows and the blank one][padded_outputs]
    const Buffer<float> gradient;
    const Buffer<double> sums;
};

} // namespace mbopt
