/* Means over the rows, for many runs at once. Sums are in float64 and have no atomics, so a
 * rerun gives the same bits. */
#include <cub/block/block_reduce.cuh>

#include "kernels/grid_stride.cuh"
#include "kernels/launchers.h"
#include "kernels/step_math.cuh"

namespace mbopt {

int64_t loss_parts(const Problem &problem, int64_t runs)
{
    constexpr int ENOUGH_THREADS = 128 << 10;
    return mbopt_min(mbopt_min(problem.count, problem.most_loss_parts),
                     mbopt_ceil_div(ENOUGH_THREADS, runs));
}

/* Split: one thread per running sum, with one run and every `part_count`-th row. Neighbouring
 *        threads read neighbouring scores. */
static __global__ void losses_kernel(Problem problem, const float *__restrict__ rows,
                                     const float *__restrict__ scores, int64_t count,
                                     int64_t part_count, double *parts)
{
    const int64_t runs = problem.runs;
    for (int64_t i = first_item(); i < part_count * runs; i += item_stride()) {
        double sum = parts[i];
        const float *own = scores + i % runs * problem.run_pitch;
        for (int64_t row = i / runs; row < count; row += part_count) {
            const Tail tail = tail_of(problem, rows, row);
            sum += tail.weigh(problem, mbopt_row_loss(problem.loss, problem.delta,
                                                      own + row * problem.padded_outputs, 1,
                                                      problem.outputs, tail.target));
        }
        parts[i] = sum;
    }
}

void add_losses(const Problem &problem, const float *rows, const float *scores, int64_t count,
                double *parts, cudaStream_t stream)
{
    const int64_t part_count = loss_parts(problem, problem.runs);
    launch_over(part_count * problem.runs, stream, losses_kernel, problem, rows, scores, count,
                part_count, parts);
}

/* Split: one warp per running sum. It finds a row's length together, and then a lane has a run. */
static __global__ void lengths_kernel(Problem problem, const float *__restrict__ rows,
                                      const float *__restrict__ slopes, int64_t count,
                                      int64_t part_count, double *parts)
{
    const int run = lane_index();
    for (int64_t part = first_item() / WARP; part < part_count; part += item_stride() / WARP) {
        double sum = 0.0;
        for (int64_t row = part; row < count; row += part_count) {
            float length[1] = {};
            for (int64_t j = lane_index(); j <= problem.features; j += WARP)
                length[0] += rows[row * problem.width + j] * rows[row * problem.width + j];
            sum_across_lanes(length, WARP);
            for (int k = 0; run < problem.runs && k < problem.outputs; k++) {
                const double slope =
                    slopes[row * problem.padded_outputs + run * problem.run_pitch + k];
                sum += slope * slope * length[0];
            }
        }
        if (run < problem.runs)
            parts[part * problem.runs + run] += sum;
    }
}

void add_squared_lengths(const Problem &problem, const float *rows, const float *slopes,
                         int64_t count, double *parts, cudaStream_t stream)
{
    const int64_t part_count = loss_parts(problem, problem.runs);
    launch_over(part_count * WARP, stream, lengths_kernel, problem, rows, slopes, count, part_count,
                parts);
}

/* Split: one block per run. */
static __global__ void finish_kernel(const double *__restrict__ parts, int64_t part_count,
                                     int64_t runs, int64_t rows, double *__restrict__ means)
{
    using Reduce = cub::BlockReduce<double, THREADS>;
    __shared__ Reduce::TempStorage storage;
    for (int64_t run = blockIdx.x; run < runs; run += gridDim.x) {
        double sum = 0.0;
        for (int64_t part = threadIdx.x; part < part_count; part += THREADS)
            sum += parts[part * runs + run];
        sum = Reduce(storage).Sum(sum);
        if (threadIdx.x == 0)
            means[run] = sum / static_cast<double>(rows);
        __syncthreads(); // the next run reuses the storage
    }
}

void finish_means(const Problem &problem, const double *parts, int64_t runs, double *means,
                  cudaStream_t stream)
{
    launch_over(runs * THREADS, stream, finish_kernel, parts, loss_parts(problem, runs), runs,
                problem.count, means);
}

} // namespace mbopt
