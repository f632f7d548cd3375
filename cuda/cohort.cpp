#include "cohort.h"

#include <algorithm>

#include "cublas/cublas_engine.h"
#include "fused/fused_engine.h"
#include "fused/staged_engine.h"
#include "kernels/launchers.h"

namespace mbopt {
namespace {

constexpr int64_t MAX_IDS = 16 << 20; // drawn ahead, for all the cohorts together

struct FusedJob {
    Job job;
    FusedLaunch choice;
};

/* A team to a run has the shortest step. Runs that share a team read their rows only once, and
 * leave room for other teams. So every even division of a seed's runs is tried. */
std::optional<FusedJob> choose_fused_job(const Setting &setting, const Job &shape,
                                         const mbopt_cohort &cohort)
{
    std::optional<FusedJob> best;
    for (int runs = 1; runs <= cohort.tuning_count; runs++) {
        if (cohort.tuning_count % runs)
            continue;
        const Job job = with_teams(shape, cohort.seeds, cohort.tuning_count, runs);
        const auto choice = choose_fused_launch(setting.card, job, cohort.method.sampler.batch_size,
                                                setting.cohorts, setting.options);
        if (choice && (!best || choice->step_seconds < best->choice.step_seconds))
            best = {job, *choice};
    }
    return best;
}

std::vector<mbopt_tuning> tunings_by_output(const Job &job, const mbopt_cohort &cohort)
{
    const Problem &problem = job.problem;
    std::vector<mbopt_tuning> tunings(int64_t{job.teams} * problem.padded_outputs);
    for (int64_t run = 0; run < int64_t{job.teams} * problem.runs; run++)
        std::fill_n(tunings.begin() + run / problem.runs * problem.padded_outputs +
                        run % problem.runs * problem.run_pitch,
                    problem.outputs, cohort.tunings[run % cohort.tuning_count]);
    return tunings;
}

} // namespace

Cohort::Cohort(const Setting &setting, const mbopt_cohort &cohort, cudaStream_t side_stream)
    : method(cohort.method), seeds(cohort.seeds),
      most_ids(MAX_IDS / setting.cohorts / (setting.rows.borrowed() ? 8 : 1))
{
    const Card &card = setting.card;
    const int64_t batch_size = method.sampler.batch_size;
    const mbopt_problem *borrowed = setting.rows.borrowed();
    job.problem = setting.rows.problem;
    job.rule = method.rule;
    const Job by_seed = with_teams(job, seeds, cohort.tuning_count, cohort.tuning_count);
    const double cublas_seconds =
        cublas_step_seconds(card, by_seed, batch_size) * turn_penalty(setting.cohorts);

    const bool asks_for_fused = mbopt_asks_for_fused(&setting.options);
    if (asks_for_fused && method.anchor_period)
        throw Failure(MBOPT_ERR_DEVICE, "the fused engine has no place for the slopes that svrg "
                                        "keeps for each row; use --engine cublas");
    std::optional<FusedJob> fused;
    // The fused engine needs a whole step's rows packed at once, where cuBLAS takes them in slabs.
    const bool would_copy = borrowed && 4 * job.problem.width * batch_size * seeds > STAGE_BYTES;
    if (asks_for_fused ||
        (setting.options.engine != MBOPT_ENGINE_CUBLAS && !would_copy && !method.anchor_period))
        fused = choose_fused_job(setting, job, cohort);
    if (asks_for_fused && !fused)
        throw Failure(MBOPT_ERR_DEVICE,
                      "the team asked for cannot run this shape on " + card.name +
                          ": clusters need sm_90, a warp or a cluster needs its rows and weights "
                          "to fit in shared memory, and a grid needs room for every seed at once");

    if (fused && (asks_for_fused || fused->choice.step_seconds < cublas_seconds)) {
        try {
            const FusedPlan &plan = fused->choice.plan;
            stream = fused->choice.takes_turns ? setting.main_stream : side_stream;
            allocate_job(fused->job, cohort, plan.slots(), fused->choice.step_seconds);
            stepper = borrowed ? make_staged_engine(*borrowed, job, plan,
                                                    STAGE_BYTES / setting.cohorts, stream)
                               : make_fused_engine(job, plan, stream);
            stepper->run(0, 0); // a launch that is refused shows now, while there is another way
            engine = "fused";
            detail = card.name + ", " + describe(plan);
        } catch (const Failure &) {
            if (asks_for_fused)
                throw;
            stepper.reset();
        }
    }
    if (!stepper) {
        stream = setting.main_stream;
        allocate_job(by_seed, cohort, batch_size, cublas_seconds);
        if (method.anchor_period)
            anchors = std::make_unique<Anchors>(job, setting.rows, setting.blas, stream);
        stepper = make_cublas_engine(card, job, borrowed, anchors.get(), method.sampler,
                                     setting.blas, stream);
        engine = "cublas";
        detail = card.name;
    }
    // CUDA loads kernels at their first use, which should not count as training.
    take_snapshot(job, nullptr, overflow.get(), stream);
    wait(stream, "starting");
}

/* Also draws the first step. */
void Cohort::allocate_job(const Job &shape, const mbopt_cohort &cohort, int64_t slots,
                          double step_seconds)
{
    job = shape;
    const int64_t size = job.problem.width * job.problem.padded_outputs * job.teams;
    state.reset();
    state = allocate_zeros<float>(3 * size, "the weights and their state", stream);
    job.state = {state.get(), state.get() + size, state.get() + 2 * size};
    overflow = allocate_zeros<int>(1, "a flag", stream);

    const std::vector<mbopt_tuning> by_output = tunings_by_output(job, cohort);
    const auto outputs = static_cast<int64_t>(by_output.size());
    tunings = allocate<mbopt_tuning>(outputs, "rates");
    copy_async(tunings.get(), by_output.data(), outputs, cudaMemcpyHostToDevice, stream);
    job.tunings = tunings.get();

    chunk_steps = std::max<int64_t>(
        1, std::min({static_cast<int64_t>(MBOPT_CHUNK_SECONDS / step_seconds),
                     most_ids / (slots * seeds), method.timetable.planned_steps}));
    ids = allocate<mbopt_row_id>(seeds * chunk_steps * slots, "row indices");
    steps = allocate<mbopt_step>(chunk_steps, "the schedule");
    job.draws = {ids.get(), steps.get(), slots, chunk_steps * slots};
    draw_steps(method, seeds, 0, 1, job.draws, stream);
    wait(stream, "starting"); // before `by_output` goes
}

void Cohort::make_room(const mbopt_leg &leg)
{
    const int64_t size = leg.stop_count * snapshot_size(job);
    snapshots = leg.snapshots ? snapshot_room.reserve(size, "snapshots", stream) : nullptr;
}

void Cohort::queue(const mbopt_leg &leg)
{
    const int64_t size = snapshot_size(job);
    draw_steps(method, seeds, leg.first, leg.stops[leg.stop_count - 1] - leg.first, job.draws,
               stream);
    int64_t step = leg.first;
    for (int stop = 0; stop < leg.stop_count; stop++) {
        for (int64_t end; step < leg.stops[stop]; step = end) {
            if (mbopt_anchors_at(&method, step))
                anchors->set();
            end = mbopt_next_anchoring(&method, step, leg.stops[stop]);
            stepper->run(step - leg.first, end - step);
        }
        take_snapshot(job, snapshots ? snapshots + stop * size : nullptr, overflow.get(), stream);
    }
}

void Cohort::finish(mbopt_leg &leg)
{
    int overflowed = 0;
    if (snapshots)
        copy_async(leg.snapshots, snapshots, leg.stop_count * snapshot_size(job),
                   cudaMemcpyDeviceToHost, stream);
    copy_async(&overflowed, overflow.get(), 1, cudaMemcpyDeviceToHost, stream);
    wait(stream, "taking steps");
    leg.finite = !overflowed;
}

void Cohort::copy_state(const mbopt_state &host, cudaMemcpyKind kind) const
{
    const auto copy = [&](float *on_host, float *on_card) {
        if (on_host && kind == cudaMemcpyHostToDevice)
            upload_weights(job.problem, on_card, on_host, job.problem.outputs, stream);
        else if (on_host)
            download_weights(job.problem, on_host, on_card, job.problem.outputs, stream);
    };
    copy(host.weights, job.state.weights);
    copy(host.velocity, job.state.velocity);
    copy(host.squares, job.state.squares);
    wait(stream, "copying the weights");
}

} // namespace mbopt
