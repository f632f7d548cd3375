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
    for (int64_t i = first_item(); i < job.teams * count * quads; i += item_stride()) {
        const auto place = static_cast<uint32_t>(i / quads), each = static_cast<uint32_t>(count);
        gathered[i] =
            rows[ids[place / each * job.draws.ids_per_seed + place % each] * quads + i % quads];
    }
}

void gather_rows(const Job &job, StepNumber step, int64_t first, int64_t count, float *gathered,
                 cudaStream_t stream)
{
    launch_over(job.teams * count * job.problem.width / 4, stream, gather_kernel, job, step, first,
                count, reinterpret_cast<Quad *>(gathered));
}

/* Split: 2^lane_bits lanes per bundle. `items` is a whole number of warps, since they shuffle. */
static __global__ void slopes_kernel(Problem problem, const float *__restrict__ rows,
                                     int64_t bundles, int lane_bits, int64_t items, float *scores)
{
    for (int64_t i = first_item(); i < items; i += item_stride()) {
        const int64_t bundle = mbopt_min(i >> lane_bits, bundles - 1);
        const bool has_bundle = i >> lane_bits < bundles;
        const Tail tail = tail_of(problem, rows, bundle / bundles_per_row(problem));
        if (problem.padded_outputs > 1) {
            Quad *own = reinterpret_cast<Quad *>(scores) + bundle * bundle_groups(problem);
            const int lanes = 1 << lane_bits;
            bundle_slopes(problem, own, has_bundle ? bundle_groups(problem) : 0, tail,
                          static_cast<int>(i & (lanes - 1)), lanes,
                          [&](int group, const Quad &slopes) { own[group] = slopes; });
        } else if (has_bundle) {
            scores[bundle] = lone_slope(problem, scores[bundle], tail);
        }
    }
}

void take_slopes(const Problem &problem, const float *rows, int64_t count, float *scores,
                 cudaStream_t stream)
{
    int lane_bits = 0;
    while (1 << lane_bits < WARP && 1 << lane_bits < bundle_groups(problem))
        lane_bits++;
    const int64_t bundles = count * bundles_per_row(problem);
    const int64_t items = mbopt_round_up(bundles << lane_bits, WARP);
    launch_over(items, stream, slopes_kernel, problem, rows, bundles, lane_bits, items, scores);
}

/* Split: one thread per weight. Past the intercept lies the tail, whose sums mean nothing. */
static __global__ void carry_kernel(Problem problem, const float *__restrict__ gradient, bool adds,
                                    double *__restrict__ sums, Mean mean)
{
    for (int64_t i = first_item(); i < problem.padded_outputs * problem.width; i += item_stride()) {
        const double sum = sums[i] = gradient[i] + (adds ? sums[i] : 0.0);
        if (mean.values)
            mean.values[i] = i % problem.width <= problem.features
                                 ? static_cast<float>(sum / static_cast<double>(mean.rows))
                                 : 0.0f;
    }
}

void carry_gradient(const Problem &problem, const float *gradient, bool adds, double *sums,
                    Mean mean, cudaStream_t stream)
{
    launch_over(problem.padded_outputs * problem.width, stream, carry_kernel, problem, gradient,
                adds, sums, mean);
}

/* The whole of any rule, with the penalty, in one pass.
 * Split: one thread per four weights.
 * Bytes: reads the gradient; reads and writes the weights and the state that the rule keeps. */
static __global__ void update_kernel(Job job, StepNumber number, const Quad *__restrict__ gradient)
{
    const mbopt_step step = job.draws.steps[*number.base + number.offset];
    Quad *weights = reinterpret_cast<Quad *>(job.state.weights);
    const int64_t quads = job.problem.width / 4;
    for (int64_t i = first_item(); i < quads * job.problem.padded_outputs * job.teams;
         i += item_stride())
        weights[i] =
            update_quad(job, job.tunings[i / quads], step, static_cast<int>(i % quads), weights[i],
                        gradient[i], reinterpret_cast<Quad *>(job.state.velocity) + i,
                        reinterpret_cast<Quad *>(job.state.squares) + i);
}

void apply_gradient(const Job &job, StepNumber step, const float *gradient, cudaStream_t stream)
{
    launch_over(job.problem.width / 4 * job.problem.padded_outputs * job.teams, stream,
                update_kernel, job, step, reinterpret_cast<const Quad *>(gradient));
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
