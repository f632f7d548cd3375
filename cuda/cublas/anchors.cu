#include "cublas/anchors.h"

#include <algorithm>

#include "kernels/grid_stride.cuh"

namespace mbopt {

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

Anchors::Anchors(const Job &job, const Setting &setting)
    : job(job), rows(setting.rows), blas(setting.blas), exchange(setting.exchange),
      stream(setting.main_stream), slab_rows(std::min(rows.slab_limit(), SHORT_SUM_ROWS)),
      anchors(
          allocate_zeros<float>(job.teams * (job.problem.count + 1) * job.problem.padded_outputs,
                                "the slopes that svrg keeps", stream)),
      gradient(allocate<float>(job.problem.padded_outputs * job.problem.width, "a gradient")),
      sums(allocate<double>(job.teams * job.problem.padded_outputs * job.problem.width,
                            "a gradient"))
{
    rows.slab(0, slab_rows); // rows that are not packed make their room now
}

void Anchors::set()
{
    const Problem &problem = job.problem;
    const int64_t size = problem.padded_outputs * problem.width;
    for (int64_t first = 0; first < problem.count; first += slab_rows) {
        const int64_t count = std::min(slab_rows, problem.count - first);
        const float *slab = rows.slab(first, count);
        for (int64_t team = 0; team < job.teams; team++) {
            float *slopes =
                anchors.get() + (team * (problem.count + 1) + first) * problem.padded_outputs;
            const Blas::Shape shape = {count, problem.width, problem.padded_outputs, 1};
            blas.scores(shape, slab, job.state.weights + team * size, slopes);
            take_slopes(problem, slab, count, slopes, stream);
            blas.gradient(shape, slab, slopes, false, gradient.get());
            carry_gradient(problem, gradient.get(), first > 0, sums.get() + team * size,
                           {job.state.velocity + team * size, mbopt_all_rows(&rows.given)}, stream);
        }
    }
    exchange.add(job.state.velocity, size, stream);
}

void Anchors::subtract(StepNumber step, int64_t first, int64_t count, float *slopes) const
{
    launch_over(job.teams * count * job.problem.padded_outputs, stream, subtract_kernel, job,
                anchors.get(), step, first, count, slopes);
}

} // namespace mbopt
