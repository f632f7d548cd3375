/* What the training loop asks between chunks: the loss, and whether the weights are finite. */
#include <cub/block/block_reduce.cuh>

#include "kernels/grid_stride.cuh"
#include "kernels/launchers.h"
#include "math/loss.h"

namespace mbopt {

/* Split: one thread per row, and one running sum per block.
 * Order: float64 and no atomics, so a rerun gives the same bits. */
static __global__ void losses_kernel(Problem problem, const float *__restrict__ rows,
                                     const float *__restrict__ scores, int64_t count, double *sums)
{
    using Reduce = cub::BlockReduce<double, THREADS>;
    __shared__ Reduce::TempStorage storage;
    double sum = 0.0;
    for (int64_t i = first_item(); i < count; i += item_stride())
        sum += mbopt_row_loss(problem.loss, problem.delta, scores + i * problem.padded_outputs, 1,
                              problem.outputs, rows[(i + 1) * problem.width - 1]);
    sum = Reduce(storage).Sum(sum);
    if (threadIdx.x == 0)
        sums[blockIdx.x] += sum;
}

void add_losses(const Problem &problem, const float *rows, const float *scores, int64_t count,
                double *sums, cudaStream_t stream)
{
    const int64_t threads = mbopt_min(count, LOSS_SUMS * THREADS);
    launch_over(threads, stream, losses_kernel, problem, rows, scores, count, sums);
}

static __global__ void overflow_kernel(const float *__restrict__ values, int64_t count, int *flag)
{
    for (int64_t i = first_item(); i < count; i += item_stride())
        if (!isfinite(values[i]))
            atomicOr(flag, 1);
}

void flag_overflow(const float *values, int64_t count, int *flag, cudaStream_t stream)
{
    launch_over(count, stream, overflow_kernel, values, count, flag);
}

} // namespace mbopt
