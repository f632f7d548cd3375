#include "cublas/anchors.h"

#include <algorithm>

#include "kernels/grid_stride.cuh"

namespace mbopt {

/* Adds a slab's gradient to a team's float64 sums, or starts them, and writes the mean so far.
 * Split: one thread per weight. Past the intercept lies the tail, whose sums mean nothing. */
static __global__ void carry_kernel(Problem problem, const float *__restrict__ gradient, bool adds,
                                    double *__restrict__ sums, float *__restrict__ mean)
{
    for (int64_t i = first_item(); i < problem.padded_outputs * problem.width; i += item_stride()) {
        const double sum = sums[i] = gradient[i] + (adds ? sums[i] : 0.0);
        mean[i] = i % problem.width <= problem.features
                      ? static_cast<float>(sum / static_cast<double>(problem.count))
                      : 0.0f;
    }
}

/* Split: one thread per slope. Bytes: reads and writes it, and reads a sector of anchors a row. */
static __global__ void subtract_kernel(Job job, const float *__restrict__ anchors, StepNumber step,
                                       int64_t first, int64_t count, float *__restrict__ slopes)
{
    const mbopt_row_id *ids = job.draws.ids + (*step.base + step.offset) * job.draws.slots + first;
    const int outputs = job.problem.padded_outputs;
    for (int64_t i = first_item(); i < job.teams * count * outputs; i += item_stride()) {
        const int64_t place = i / outputs, team = place / count;
        const int64_t row = ids[team * job.draws.ids_per_seed + place % count];
        slopes[i] -= anchors[(team * (job.problem.count + 1) + row) * outputs + i % outputs];
    }
}

Anchors::Anchors(const Job &job, Rows &rows, const Blas &blas, cudaStream_t stream)
    : job(job), rows(rows), blas(blas), stream(stream),
      slab_rows(std::min(rows.slab_limit(), SHORT_SUM_ROWS)),
      anchors(
          allocate_zeros<float>(job.teams * (job.problem.count + 1) * job.problem.padded_outputs,
                                "the slopes that svrg keeps", stream)),
      gradient(allocate<float>(job.problem.padded_outputs * job.problem.width, "a gradient")),
      sums(allocate<double>(job.problem.padded_outputs * job.problem.width, "a gradient"))
{
    rows.slab(0, slab_rows); // borrowed rows make their room now
}

void Anchors::set()
{
    const Problem &problem = job.problem;
    const int64_t size = problem.padded_outputs * problem.width;
    for (int64_t team = 0; team < job.teams; team++)
        for (int64_t first = 0; first < problem.count; first += slab_rows) {
            const int64_t count = std::min(slab_rows, problem.count - first);
            const float *slab = rows.slab(first, count);
            float *slopes =
                anchors.get() + (team * (problem.count + 1) + first) * problem.padded_outputs;
            const Blas::Shape shape = {count, problem.width, problem.padded_outputs, 1};
            blas.scores(shape, slab, job.state.weights + team * size, slopes);
            take_slopes(problem, slab, count, slopes, stream);
            blas.gradient(shape, slab, slopes, false, gradient.get());
            launch_over(size, stream, carry_kernel, problem, gradient.get(), first > 0, sums.get(),
                        job.state.velocity + team * size);
        }
}

void Anchors::subtract(StepNumber step, int64_t first, int64_t count, float *slopes) const
{
    launch_over(job.teams * count * job.problem.padded_outputs, stream, subtract_kernel, job,
                anchors.get(), step, first, count, slopes);
}

} // namespace mbopt
