#include "cublas/cublas_engine.h"

#include <algorithm>

#include "cublas/step.h"
#include "kernels/launchers.h"

namespace mbopt {
namespace {

using Graph = Owned<cudaGraph_t, cudaGraphDestroy>;
using GraphExec = Owned<cudaGraphExec_t, cudaGraphExecDestroy>;

/* A large batch goes in slabs, which the products then find in the L2 cache. */
int64_t rows_per_slab(const Card &card, const Job &job, int64_t batch_size)
{
    constexpr int64_t FEWEST_ROWS = 256, LEAST_BYTES = 16 << 20; // or launches would dominate
    const int64_t row_bytes = 4 * (job.problem.width + job.problem.padded_outputs) * job.teams;
    const int64_t most = std::max(mbopt_ceil_div(FEWEST_ROWS, job.teams),
                                  std::max(card.l2_bytes / 2, LEAST_BYTES) / row_bytes);
    return mbopt_ceil_div(batch_size, mbopt_ceil_div(batch_size, most));
}

class CublasEngine : public Engine {
public:
    CublasEngine(const Card &card, const Job &job, const mbopt_problem *borrowed,
                 const Anchors *anchors, const mbopt_sampler &sampler, const Blas &blas,
                 cudaStream_t stream)
        : job(job), borrowed(borrowed), anchors(anchors), blas(blas), stream(stream),
          slab_rows(rows_per_slab(card, job, sampler.batch_size))
    {
        const Problem &problem = job.problem;
        if (sampler.kind != MBOPT_SAMPLING_CYCLIC || sampler.batch_size < sampler.rows ||
            job.teams > 1 || borrowed)
            gathered = allocate<float>(job.teams * slab_rows * problem.width, "a batch");
        scores =
            allocate<float>(job.teams * slab_rows * problem.padded_outputs, "a batch's scores");
        gradient =
            allocate<float>(job.teams * problem.width * problem.padded_outputs, "the gradient");
        base = allocate_zeros<int64_t>(1, "the step number", stream);
        sum_gradient({base.get(), 0}); // so that cuBLAS loads its kernels outside a capture

        constexpr int SLABS_PER_GRAPH = 32;
        const int64_t slabs = mbopt_ceil_div(sampler.batch_size, slab_rows);
        many = static_cast<int>(mbopt_ceil_div(SLABS_PER_GRAPH, slabs));
        many_steps = capture(many);
        if (many > 1)
            one_step = capture(1);
    }

    void run(int64_t first, int64_t steps) override
    {
        if (first == 0)
            check(cudaMemsetAsync(base.get(), 0, sizeof(int64_t), stream), "starting a chunk");
        for (; steps >= many; steps -= many)
            check(cudaGraphLaunch(many_steps.get(), stream), "launching steps");
        for (; steps > 0; steps--)
            check(cudaGraphLaunch(one_step.get(), stream), "launching a step");
    }

private:
    /* A full batch needs no gathering: its rows are used where they lie. */
    void sum_gradient(StepNumber step) const
    {
        const Problem &problem = job.problem;
        for (int64_t first = 0; first < job.draws.slots; first += slab_rows) {
            const int64_t count = std::min(slab_rows, job.draws.slots - first);
            const float *rows = gathered ? gathered.get() : problem.rows + first * problem.width;
            if (borrowed)
                pack_rows(*borrowed,
                          {job.draws.ids + step.offset * job.draws.slots + first, count, job.teams,
                           job.draws.ids_per_seed, count, step.base, job.draws.slots},
                          problem.width, gathered.get(), stream);
            else if (gathered)
                gather_rows(job, step, first, count, gathered.get(), stream);
            const Blas::Shape shape = {count, problem.width, problem.padded_outputs, job.teams};
            blas.scores(shape, rows, job.state.weights, scores.get());
            take_slopes(problem, rows, job.teams * count, scores.get(), stream);
            if (anchors)
                anchors->subtract(step, first, count, scores.get());
            blas.gradient(shape, rows, scores.get(), first > 0, gradient.get());
        }
    }

    GraphExec capture(int steps) const
    {
        const std::lock_guard<std::mutex> undisturbed(capture_mutex);
        cudaGraph_t recorded = nullptr;
        check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "recording steps");
        try {
            for (int offset = 0; offset < steps; offset++) {
                sum_gradient({base.get(), offset});
                apply_gradient(job, {base.get(), offset}, gradient.get(), stream);
            }
            advance_base(base.get(), steps, stream);
        } catch (...) { // nothing can be freed until the capture has ended
            cudaStreamEndCapture(stream, &recorded);
            const Graph discarded(recorded);
            throw;
        }
        check(cudaStreamEndCapture(stream, &recorded), "recording steps");
        const Graph graph(recorded);
        cudaGraphExec_t ready;
        check(cudaGraphInstantiate(&ready, recorded, 0), "preparing a graph");
        GraphExec owned(ready);
        check(cudaGraphUpload(ready, stream), "preparing a graph");
        return owned;
    }

    const Job job;
    const mbopt_problem *const borrowed;
    const Anchors *const anchors;
    const Blas &blas;
    cudaStream_t stream;
    const int64_t slab_rows;
    Buffer<float> gathered, scores, gradient;
    Buffer<int64_t> base;
    int many;
    GraphExec many_steps, one_step;
};

} // namespace

double cublas_step_seconds(const Card &card, const Job &job, int64_t batch_size)
{
    const Problem &problem = job.problem;
    constexpr double NODE_SECONDS = 2.5e-6, FMAS_PER_CYCLE = 64; // half an SM's peak
    const int64_t slabs = mbopt_ceil_div(batch_size, rows_per_slab(card, job, batch_size));
    const double width = job.teams * static_cast<double>(problem.width);
    const double values = static_cast<double>(batch_size) * width;
    const double weights = problem.padded_outputs * width;
    // Rows are read, written, and read twice more from L2. Each slab moves 3 floats a weight, and
    // the update up to 6 more.
    const double bytes = 4 * (3 * values + static_cast<double>(6 + 3 * slabs) * weights);
    const double fmas = 2 * values * problem.padded_outputs;
    return NODE_SECONDS * static_cast<double>(4 * slabs + 1) + bytes / card.bytes_per_second +
           fmas / (FMAS_PER_CYCLE * card.multiprocessors * card.hertz);
}

std::unique_ptr<Engine> make_cublas_engine(const Card &card, const Job &job,
                                           const mbopt_problem *borrowed, const Anchors *anchors,
                                           const mbopt_sampler &sampler, const Blas &blas,
                                           cudaStream_t stream)
{
    return std::make_unique<CublasEngine>(card, job, borrowed, anchors, sampler, blas, stream);
}

} // namespace mbopt
