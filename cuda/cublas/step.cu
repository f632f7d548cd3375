#include "cublas/step.h"

#include "kernels/grid_stride.cuh"
#include "kernels/step_math.cuh"

namespace mbopt {

/* Split: one thread per 16 bytes. Bytes: reads and writes each row once. */
static __global__ void gather_kernel(Job job, StepNumber step, int64_t first, int64_t count,
                                     Quad *__restrict__ gathered)
{
    const mbopt_row_id *ids = job.draws.ids + (*step.base + step.offset) * job.draws.slots + first;
    const Quad *__restrict__ rows = reinterpret_cast<const Quad *>(job.problem.rows);
    const int64_t quads = job.problem.width / 4;
    for (int64_t i = first_item(); i < count * quads; i += item_stride())
        gathered[i] = rows[ids[i / quads] * quads + i % quads];
}

void gather_rows(const Job &job, StepNumber step, int64_t first, int64_t count, float *gathered,
                 cudaStream_t stream)
{
    launch_over(count * job.problem.width / 4, stream, gather_kernel, job, step, first, count,
                reinterpret_cast<Quad *>(gathered));
}

/* Split: 2^lane_bits lanes per row. `items` is a whole number of warps, since they shuffle. */
static __global__ void slopes_kernel(Problem problem, const float *__restrict__ rows, int64_t count,
                                     int lane_bits, int64_t items, float *scores)
{
    for (int64_t i = first_item(); i < items; i += item_stride()) {
        const int64_t row = mbopt_min(i >> lane_bits, count - 1);
        const bool has_row = i >> lane_bits < count;
        const float target = rows[(row + 1) * problem.width - 1];
        if (problem.outputs > 1) {
            Quad *own = reinterpret_cast<Quad *>(scores + row * problem.padded_outputs);
            const int lanes = 1 << lane_bits;
            row_slopes(problem, own, has_row ? problem.padded_outputs / OUTPUT_GROUP : 0, target,
                       static_cast<int>(i & (lanes - 1)), lanes,
                       [&](int group, const Quad &slopes) { own[group] = slopes; });
        } else if (has_row) {
            scores[row] = output_slope(problem, scores[row], target, 0, 1);
        }
    }
}

void take_slopes(const Problem &problem, const float *rows, int64_t count, float *scores,
                 cudaStream_t stream)
{
    int lane_bits = 0;
    while (1 << lane_bits < WARP && OUTPUT_GROUP << lane_bits < problem.outputs)
        lane_bits++;
    const int64_t items = mbopt_round_up(count << lane_bits, WARP);
    launch_over(items, stream, slopes_kernel, problem, rows, count, lane_bits, items, scores);
}

/* The whole of any rule, with the penalty, in one pass.
 * Split: one thread per four weights.
 * Bytes: reads the gradient; reads and writes the weights and the state that the rule keeps. */
static __global__ void update_kernel(Job job, StepNumber number, const Quad *__restrict__ gradient)
{
    const mbopt_step step = job.draws.steps[*number.base + number.offset];
    Quad *weights = reinterpret_cast<Quad *>(job.state.weights);
    const int64_t quads = job.problem.width / 4;
    for (int64_t i = first_item(); i < job.problem.padded_outputs * quads; i += item_stride())
        weights[i] = update_quad(job, step, static_cast<int>(i % quads), weights[i], gradient[i],
                                 reinterpret_cast<Quad *>(job.state.velocity) + i,
                                 reinterpret_cast<Quad *>(job.state.squares) + i);
}

void apply_gradient(const Job &job, StepNumber step, const float *gradient, cudaStream_t stream)
{
    launch_over(job.problem.padded_outputs * job.problem.width / 4, stream, update_kernel, job,
                step, reinterpret_cast<const Quad *>(gradient));
}

static __global__ void advance_kernel(int64_t *base, int steps)
{
    if (first_item() == 0)
        *base += steps;
}

void advance_base(int64_t *base, int steps, cudaStream_t stream)
{
    launch_over(1, stream, advance_kernel, base, steps);
}

} // namespace mbopt
