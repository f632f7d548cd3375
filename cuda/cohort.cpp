#include "cohort.h"

#include <algorithm>
#include <cmath>

#include "cublas/cublas_engine.h"
#include "fused/fused_engine.h"
#include "kernels/launchers.h"
#include "leg.h"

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
    : setting(setting), method(cohort.method), seeds(cohort.seeds)
{
    const mbopt_sampler &sampler = method.sampler;
    const bool has_ranks = setting.exchange.ranks != nullptr;
    job.problem = setting.rows.problem;
    job.rule = method.rule;
    const Job by_seed = with_teams(job, seeds, cohort.tuning_count, cohort.tuning_count);
    const int64_t step_rows =
        has_ranks ? Members::usual(sampler, job.problem.count) : sampler.batch_size;
    const double cublas_seconds =
        cublas_step_seconds(setting, by_seed, step_rows) * turn_penalty(setting.cohorts);

    const bool asks_for_fused = mbopt_asks_for_fused(&setting.options);
    if (asks_for_fused && method.anchor_period)
        throw Failure(MBOPT_ERR_DEVICE, "the fused engine has no place for the slopes that svrg "
                                        "keeps for each row; use --engine cublas");
    if (asks_for_fused && has_ranks)
        throw Failure(MBOPT_ERR_DEVICE, "the fused engine takes many steps in one launch, so it "
                                        "cannot sum across ranks; use --engine cublas");
    // The fused engine needs a whole step's rows packed at once, where cuBLAS takes them in slabs.
    if (asks_for_fused || (setting.options.engine != MBOPT_ENGINE_CUBLAS && !has_ranks &&
                           !method.anchor_period && (job.problem.rows || can_stage())))
        start_fused(cohort, asks_for_fused ? INFINITY : cublas_seconds, side_stream);
    if (!stepper && has_ranks)
        start_cublas(cohort, by_seed, Members::most(sampler, job.problem.count),
                     cublas_seconds + setting.rows.transit_seconds(step_rows) +
                         exchange_seconds(snapshot_size(by_seed)));
    else if (!stepper)
        start_cublas(cohort, by_seed, step_rows,
                     cublas_seconds + setting.rows.transit_seconds(step_rows * seeds));
    detail += setting.rows.describe();

    // CUDA loads kernels at their first use, which should not count as training.
    take_snapshot(job, nullptr, overflow.get(), stream);
    wait(stream, "starting");
}

/* Leaves no stepper if it would be slower or cannot run, unless it was asked for. */
void Cohort::start_fused(const mbopt_cohort &cohort, double rival_seconds, cudaStream_t side_stream)
{
    const bool was_asked_for = mbopt_asks_for_fused(&setting.options);
    const std::optional<FusedJob> fused = choose_fused_job(setting, job, cohort);
    if (was_asked_for && !fused)
        throw Failure(MBOPT_ERR_DEVICE,
                      "the team asked for cannot run this shape on " + setting.card.name +
                          ": clusters need sm_90, a warp or a cluster needs its rows and weights "
                          "to fit in shared memory, and a grid needs room for every seed at once");
    if (!fused || fused->choice.step_seconds >= rival_seconds)
        return;
    try {
        const FusedPlan &plan = fused->choice.plan;
        const bool takes_turns = fused->choice.takes_turns || setting.rows.home == Home::HOST;
        stream = takes_turns ? setting.main_stream : side_stream;
        allocate_job(fused->job, cohort, plan.slots(),
                     fused->choice.step_seconds +
                         setting.rows.transit_seconds(plan.slots() * seeds));
        const auto make = [&](const Job &on) { return make_fused_engine(on, plan, stream); };
        stepper = job.problem.rows ? make(job) : staged(make);
        stepper->run(0, 0); // a launch that is refused shows now, while there is another way
        engine = "fused";
        detail = setting.card.name + ", " + describe(plan);
    } catch (const Failure &) {
        if (was_asked_for)
            throw;
        stepper.reset();
    }
}

void Cohort::start_cublas(const mbopt_cohort &cohort, const Job &shape, int64_t slots,
                          double step_seconds)
{
    stream = setting.main_stream;
    allocate_job(shape, cohort, slots, step_seconds);
    if (method.anchor_period)
        anchors = std::make_unique<Anchors>(job, setting);
    if (setting.exchange.ranks)
        members = std::make_unique<Members>(method, setting.rows.given, job.draws, chunk_steps,
                                            setting.exchange, stream);
    const auto make = [&](const Job &on) {
        return make_cublas_engine(setting, on, method.sampler, anchors.get(), members.get());
    };
    // On a stage, many small steps share one parcel and one graph.
    stepper = setting.rows.home == Home::HOST && !members && can_stage() ? staged(make) : make(job);
    engine = "cublas";
    detail = setting.card.name;
}

bool Cohort::can_stage() const
{
    return 4 * job.problem.width * method.sampler.batch_size * seeds <=
           std::min(STAGE_BYTES, setting.portion());
}

std::unique_ptr<Engine> Cohort::staged(const EngineMaker &make) const
{
    const int64_t bytes = std::min(STAGE_BYTES / setting.cohorts, setting.portion());
    return make_staged_engine(setting.rows, job, bytes, make, stream);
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

    // Each step has its ids or their places on a stage, or both, and its rate.
    const int64_t most_ids = MAX_IDS / setting.cohorts / (job.problem.rows ? 1 : 8);
    const int64_t step_bytes =
        4 * slots * seeds + int64_t{sizeof(mbopt_step)} + Members::step_bytes(method.sampler);
    chunk_steps =
        std::max<int64_t>(1, std::min({static_cast<int64_t>(MBOPT_CHUNK_SECONDS / step_seconds),
                                       most_ids / (slots * seeds), setting.portion() / step_bytes,
                                       method.timetable.planned_steps}));
    const int64_t id_count = seeds * chunk_steps * slots;
    ids.reset();
    if (setting.rows.home == Home::HOST)
        host_ids = allocate_pinned<mbopt_row_id>(id_count, "row indices");
    else
        ids = allocate<mbopt_row_id>(id_count, "row indices");
    steps = allocate<mbopt_step>(chunk_steps, "the schedule");
    job.draws = {ids ? ids.get() : host_ids.get(), steps.get(), slots, chunk_steps * slots};

    mbopt_method on_own_rows = method; // a rank's first step is only a trial
    if (setting.exchange.ranks)
        on_own_rows.sampler =
            mbopt_sampler_make(MBOPT_SAMPLING_CYCLIC, 0, job.problem.count, slots, false);
    draw_steps(on_own_rows, seeds, 0, 1, job.draws, stream);
    wait(stream, "starting"); // before `by_output` goes
}

void Cohort::draw(int64_t first, int64_t count)
{
    if (members)
        members->draw(first, count);
    else
        draw_steps(method, seeds, first, count, job.draws, stream);
    if (host_ids)
        wait(stream, "drawing batches");
}

void Cohort::make_room(const mbopt_leg &leg)
{
    const int64_t size = leg.stop_count * snapshot_size(job);
    snapshots = leg.snapshots ? snapshot_room.reserve(size, "snapshots", stream) : nullptr;
}

void Cohort::queue(const mbopt_leg &leg)
{
    const int64_t size = snapshot_size(job);
    draw(leg.first, leg.stops[leg.stop_count - 1] - leg.first);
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
    finish_leg(leg, snapshots, leg.stop_count * snapshot_size(job), overflow.get(),
               setting.exchange, stream);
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
