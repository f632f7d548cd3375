#include "session.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <numeric>

#include "cublas/cublas_engine.h"
#include "fused/fused_engine.h"
#include "kernels/launchers.h"
#include "upload.h"

namespace mbopt {

Session::Session(const Card &card, const mbopt_problem &problem, const mbopt_method &method,
                 const mbopt_options &options)
    : mbopt_session(), card_index(options.device_index), method(method), stream(create_stream()),
      blas(card, stream.get())
{
    job.problem = shape_on_card(problem);
    job.rule = method.rule;
    rows = upload_rows(problem, job.problem.width, stream.get());
    job.problem.rows = rows.get();

    const int64_t size = job.problem.padded_outputs * job.problem.width;
    state = allocate_zeros<float>(3 * size, "the weights and their state", stream.get());
    job.state = {state.get(), state.get() + size, state.get() + 2 * size};
    overflow = allocate_zeros<int>(1, "a flag", stream.get());

    constexpr int64_t MAX_SCORES = 4 << 20;
    scored_rows =
        std::min(job.problem.count, mbopt_ceil_div(MAX_SCORES, job.problem.padded_outputs));
    scores = allocate<float>(scored_rows * job.problem.padded_outputs, "scores");
    loss_sums = allocate<double>(LOSS_SUMS, "sums");

    start_engine(card, options);
    mean_loss(); // CUDA loads kernels at their first use, which should not count as training
}

void Session::start_engine(const Card &card, const mbopt_options &options)
{
    const int64_t batch_size = method.sampler.batch_size;
    const double cublas_seconds = cublas_step_seconds(card, job.problem, batch_size);
    const bool asks_for_fused = options.engine == MBOPT_ENGINE_FUSED ||
                                options.team != MBOPT_TEAM_AUTO ||
                                options.split != MBOPT_SPLIT_AUTO;
    std::optional<FusedChoice> fused;
    if (options.engine != MBOPT_ENGINE_CUBLAS)
        fused = choose_fused_plan(card, job, batch_size, options);
    if (asks_for_fused && !fused)
        throw Failure(MBOPT_ERR_DEVICE,
                      "the team asked for cannot run this shape on " + card.name +
                          ": clusters need sm_90, and a warp or a cluster needs its rows and "
                          "weights to fit in shared memory");

    if (fused && (asks_for_fused || fused->step_seconds < cublas_seconds)) {
        try {
            allocate_draws(fused->plan.slots(), fused->step_seconds);
            stepper = make_fused_engine(job, fused->plan, stream.get());
            run(0, 0); // a launch that the card refuses shows now, while there is another way
            engine = "fused";
            snprintf(detail, sizeof detail, "%s, %s", card.name.c_str(),
                     describe(fused->plan).c_str());
            return;
        } catch (const Failure &) {
            if (asks_for_fused)
                throw;
            stepper.reset();
        }
    }
    allocate_draws(batch_size, cublas_seconds);
    draw_steps(method, 0, 1, job.draws, stream.get());
    stepper = make_cublas_engine(card, job, method.sampler, blas, stream.get());
    engine = "cublas";
    snprintf(detail, sizeof detail, "%s", card.name.c_str());
}

void Session::allocate_draws(int64_t slots, double step_seconds)
{
    constexpr int64_t MAX_IDS = 16 << 20;
    chunk_steps =
        std::max<int64_t>(1, std::min({static_cast<int64_t>(MBOPT_CHUNK_SECONDS / step_seconds),
                                       MAX_IDS / slots, method.timetable.planned_steps}));
    ids = allocate<mbopt_row_id>(chunk_steps * slots, "row indices");
    steps = allocate<mbopt_step>(chunk_steps, "rates");
    job.draws = {ids.get(), steps.get(), slots};
}

void Session::wait(const char *doing)
{
    check(cudaStreamSynchronize(stream.get()), doing);
}

bool Session::run(int64_t first, int64_t count)
{
    draw_steps(method, first, count, job.draws, stream.get());
    stepper->run(count);
    flag_overflow(job.state.weights, job.problem.padded_outputs * job.problem.width, overflow.get(),
                  stream.get());
    int overflowed = 0;
    copy_async(&overflowed, overflow.get(), 1, cudaMemcpyDeviceToHost, stream.get());
    wait("taking steps");
    return !overflowed;
}

double Session::mean_loss()
{
    const Problem &problem = job.problem;
    std::array<double, LOSS_SUMS> sums;
    check(cudaMemsetAsync(loss_sums.get(), 0, sizeof sums, stream.get()), "clearing sums");
    for (int64_t first = 0; first < problem.count; first += scored_rows) {
        const int64_t count = std::min(scored_rows, problem.count - first);
        const float *slab = problem.rows + first * problem.width;
        blas.scores(problem, slab, count, job.state.weights, scores.get());
        add_losses(problem, slab, scores.get(), count, loss_sums.get(), stream.get());
    }
    copy_async(sums.data(), loss_sums.get(), LOSS_SUMS, cudaMemcpyDeviceToHost, stream.get());
    wait("computing the objective");
    return std::accumulate(sums.begin(), sums.end(), 0.0) / static_cast<double>(problem.count);
}

void Session::fetch(const mbopt_state &host)
{
    const Problem &problem = job.problem;
    const size_t row_bytes = (problem.features + 1) * sizeof(float);
    const auto copy = [&](float *to, const float *from) {
        if (to)
            check(cudaMemcpy2DAsync(to, row_bytes, from, problem.width * sizeof(float), row_bytes,
                                    problem.outputs, cudaMemcpyDeviceToHost, stream.get()),
                  "fetching the weights");
    };
    copy(host.weights, job.state.weights);
    copy(host.velocity, job.state.velocity);
    copy(host.squares, job.state.squares);
    wait("fetching the weights");
}

} // namespace mbopt
