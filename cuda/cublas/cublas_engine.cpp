#include "cublas/cublas_engine.h"

#include <algorithm>
#include <utility>

#include "cublas/step.h"
#include "kernels/launchers.h"

namespace mbopt {
namespace {

using Graph = Owned<cudaGraph_t, cudaGraphDestroy>;
using GraphExec = Owned<cudaGraphExec_t, cudaGraphExecDestroy>;

/* A large batch goes in slabs, which the products then find in the L2 cache. */
int64_t rows_per_slab(const Setting &setting, const Job &job, int64_t batch_size)
{
    constexpr int64_t FEWEST_ROWS = 256, LEAST_BYTES = 16 << 20; // or launches would dominate
    const int64_t row_bytes = 4 * (job.problem.width + job.problem.padded_outputs) * job.teams;
    const int64_t best = std::max(mbopt_ceil_div(FEWEST_ROWS, job.teams),
                                  std::max(setting.card.l2_bytes / 2, LEAST_BYTES) / row_bytes);
    const int64_t most = std::clamp<int64_t>(setting.portion() / row_bytes, 1, best);
    return mbopt_ceil_div(batch_size, mbopt_ceil_div(batch_size, most));
}

class CublasEngine : public Engine {
public:
    CublasEngine(const Setting &setting, const Job &job, const mbopt_sampler &sampler,
                 const Anchors *anchors, const Members *members)
        : job(job), rows(setting.rows), anchors(anchors), members(members), blas(setting.blas),
          exchange(setting.exchange), stream(setting.main_stream),
          usual_slots(members ? members->usual_count : job.draws.slots),
          slab_rows(rows_per_slab(setting, job, usual_slots))
    {
        const Problem &problem = job.problem;
        if (sampler.kind != MBOPT_SAMPLING_CYCLIC || sampler.batch_size < sampler.rows ||
            job.teams > 1 || rows.home != Home::PACKED)
            gathered = allocate<float>(job.teams * slab_rows * problem.width, "a batch");
        scores =
            allocate<float>(job.teams * slab_rows * problem.padded_outputs, "a batch's scores");
        gradient = allocate<float>(gradient_size(), "the gradient");
        base = allocate_zeros<int64_t>(1, "the step number", stream);

        // The host takes part in a step that streams or sums through MPI, so no graph can hold it.
        // NCCL needs every rank to record and launch the same graphs.
        constexpr int SLABS_PER_GRAPH = 32;
        const bool streams = !problem.rows && rows.home == Home::HOST;
        const int64_t steps =
            mbopt_ceil_div(SLABS_PER_GRAPH, mbopt_ceil_div(usual_slots, slab_rows));
        // cuBLAS loads its kernels at their first use, which must not be in a capture.
        sum_gradient({base.get(), 0}, streams ? slab_rows : usual_slots);
        many = static_cast<int>(exchange.least(streams || !exchange.only_queues() ? 0 : steps));
        exchange.prepare(gradient.get(), gradient_size(), stream);
        if (many > 0)
            many_steps = capture(many);
        if (many > 1)
            one_step = capture(1);
    }

    void run(int64_t first, int64_t steps) override
    {
        if (first == 0) {
            check(cudaMemsetAsync(base.get(), 0, sizeof(int64_t), stream), "starting a chunk");
            past_base = 0;
        }
        for (int64_t step = first, end = first + steps; step < end; step++) {
            const int64_t start = step;
            while (many && step < end && (!members || members->is_usual(step)))
                step++;
            replay(step - start);
            if (step < end)
                take_step(past_base++, members ? members->count(step) : usual_slots);
        }
    }

private:
    int64_t gradient_size() const
    {
        return job.teams * job.problem.width * job.problem.padded_outputs;
    }

    void replay(int64_t steps)
    {
        if (!steps)
            return;
        if (past_base)
            advance_base(base.get(), std::exchange(past_base, 0), stream);
        for (; steps >= many; steps -= many)
            check(cudaGraphLaunch(many_steps.get(), stream), "launching steps");
        for (; steps > 0; steps--)
            check(cudaGraphLaunch(one_step.get(), stream), "launching a step");
    }

    void take_step(int offset, int64_t slots) const
    {
        sum_gradient({base.get(), offset}, slots);
        exchange.add(gradient.get(), gradient_size(), stream);
        apply_gradient(job, {base.get(), offset}, gradient.get(), stream);
    }

    /* A full batch needs no gathering: its rows are used where they lie. */
    void sum_gradient(StepNumber step, int64_t slots) const
    {
        const Problem &problem = job.problem;
        if (!slots)
            check(cudaMemsetAsync(gradient.get(), 0, gradient_size() * sizeof(float), stream),
                  "clearing the gradient");
        for (int64_t first = 0; first < slots; first += slab_rows) {
            const int64_t count = std::min(slab_rows, slots - first);
            const float *slab = gathered ? gathered.get() : problem.rows + first * problem.width;
            if (!problem.rows)
                rows.pack({job.draws.ids + step.offset * job.draws.slots + first, count, job.teams,
                           job.draws.ids_per_seed, count, step.base, job.draws.slots},
                          gathered.get(), stream);
            else if (gathered)
                gather_rows(job, step, first, count, gathered.get(), stream);
            const Blas::Shape shape = {count, problem.width, problem.padded_outputs, job.teams};
            blas.scores(shape, slab, job.state.weights, scores.get());
            take_slopes(problem, slab, job.teams * count, scores.get(), stream);
            if (anchors)
                anchors->subtract(step, first, count, scores.get());
            blas.gradient(shape, slab, scores.get(), first > 0, gradient.get());
        }
    }

    GraphExec capture(int steps) const
    {
        const std::lock_guard<std::mutex> undisturbed(capture_mutex);
        cudaGraph_t recorded = nullptr;
        check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "recording steps");
        try {
            for (int offset = 0; offset < steps; offset++)
                take_step(offset, usual_slots);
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
    Rows &rows;
    const Anchors *const anchors;
    const Members *const members;
    const Blas &blas;
    Exchange &exchange;
    cudaStream_t stream;
    const int64_t usual_slots, slab_rows;
    Buffer<float> gathered, scores, gradient;
    Buffer<int64_t> base;
    int past_base = 0; // the steps taken outside graphs since it moved
    int many;          // 0 if there are no graphs
    GraphExec many_steps, one_step;
};

} // namespace

double cublas_step_seconds(const Setting &setting, const Job &job, int64_t batch_size)
{
    const Card &card = setting.card;
    const Problem &problem = job.problem;
    constexpr double NODE_SECONDS = 2.5e-6, FMAS_PER_CYCLE = 64; // half an SM's peak
    const int64_t slabs = mbopt_ceil_div(batch_size, rows_per_slab(setting, job, batch_size));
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

std::unique_ptr<Engine> make_cublas_engine(const Setting &setting, const Job &job,
                                           const mbopt_sampler &sampler, const Anchors *anchors,
                                           const Members *members)
{
    return std::make_unique<CublasEngine>(setting, job, sampler, anchors, members);
}

} // namespace mbopt
