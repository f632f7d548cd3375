#include "sparse/steps/cohort.h"

#include <algorithm>

#include "kernels/launchers.h"
#include "train/sparse_rows.h"

namespace mbopt::sparse {
namespace {

constexpr int64_t MAX_LINES = 16 << 20; // drawn ahead, for all the cohorts together

} // namespace

Cohort::Cohort(const Rows &rows, Passes &passes, const mbopt_cohort &cohort, const Plan &plan,
               int cohorts, Stage &stage)
    : rows(rows), passes(passes), method(cohort.method), stage(stage), stream(stage.stream),
      turns(cohort.seeds / plan.seeds),
      repeats(method.sampler.kind == MBOPT_SAMPLING_CYCLIC && method.sampler.steps_per_pass == 1)
{
    job.problem = rows.problem;
    job.plan = plan;
    job.rule = method.rule;
    job.tunings = cohort.tuning_count;
    job.slots = method.sampler.batch_size;

    const int64_t lines_per_step = mbopt_max(repeats ? 0 : plan.seeds * job.slots, job.tunings);
    chunk_steps = std::max<int64_t>(
        1, std::min({static_cast<int64_t>(MBOPT_CHUNK_SECONDS / plan.step_seconds),
                     MAX_LINES / std::max(cohorts, 2) / lines_per_step,
                     method.timetable.planned_steps}));
    stage_steps = std::max<int64_t>(
        1, std::min({repeats ? 1 : chunk_steps,
                     batches_per_stage(int64_t{job.problem.features} + plan.extras) / plan.seeds,
                     stage.usual_entries / static_cast<int64_t>(plan.seeds * plan.entries)}));
    allocate_weights(cohort);
    allocate_draws();
    prepare_upkeep(cohort);
    warm_up();
}

void Cohort::allocate_weights(const mbopt_cohort &cohort)
{
    const Plan &plan = job.plan;
    const int outputs = job.problem.outputs, count = plan.columns.count;
    columns = upload(int64_t{job.tunings} * outputs, "rates", stream, [&](int64_t i) {
        const auto run = static_cast<int>(i / outputs);
        return Column{cohort.tunings[run], run, static_cast<int>(i % outputs)};
    });
    job.columns = columns.get();

    const bool every = plan.upkeep == MBOPT_UPKEEP_EVERY;
    const int64_t features = int64_t{job.problem.features} + plan.extras;
    int fields = 1;
    const auto add_field = [&](bool wanted) {
        return wanted ? (every ? features : 1) * count * fields++ : 0;
    };
    job.cells.velocity = add_field(mbopt_rule_has_velocity(job.rule.kind));
    job.cells.squares = add_field(mbopt_rule_has_squares(job.rule.kind));
    job.cells.note = add_field(every || plan.upkeep == MBOPT_UPKEEP_DRIFT);
    job.cells.feature_pitch = (every ? 1 : fields) * count;
    job.cells.team_pitch = features * fields * count;

    const int64_t teams = team_count(job);
    cells = allocate_zeros<float>(turns * teams * job.cells.team_pitch,
                                  "the weights and their state", stream);
    slopes = allocate_zeros<float>(teams * job.slots * count, "a batch's slopes", stream);
    shared_sums = allocate<float>(teams * most_tiles(plan) * count, "partial sums");
    arrivals = allocate_zeros<unsigned>(teams * most_tiles(plan) * plan.columns.groups,
                                        "partial sums", stream);
    overflow = allocate_zeros<int>(1, "a flag", stream);
    if (method.anchor_period) {
        anchors = allocate_zeros<float>(turns * anchors_per_turn(), "svrg's slopes", stream);
        anchor_weights = allocate<float>(teams * features * count, "svrg's snapshot");
    }
    job.anchors = anchors.get();
    job.cells.weights = cells.get();
    job.slopes = slopes.get();
    job.meeting = {shared_sums.get(), arrivals.get()};
}

void Cohort::allocate_draws()
{
    const int64_t drawn = repeats ? 1 : chunk_steps, count = drawn * job.plan.seeds * job.slots;
    ids = allocate<mbopt_row_id>(count, "row indices");
    steps = allocate<mbopt_step>(chunk_steps, "the schedule");
    places = allocate_zeros<int64_t>(2 * count + 1 + drawn + 1, "the batches' places", stream);
    labels = allocate<Label>(count, "the batches' targets");
    draws = {ids.get(), steps.get(), job.slots, drawn * job.slots};
    lines = {places.get(), places.get() + count + 1, labels.get(), places.get() + 2 * count + 1};
    job.steps = steps.get();
    job.ids = draws.ids;
    job.ids_per_seed = draws.ids_per_seed;
}

void Cohort::prepare_upkeep(const mbopt_cohort &cohort)
{
    const int64_t features = job.problem.features;
    const auto has_l2 = [](const mbopt_tuning &tuning) { return tuning.l2 > 0.0f; };
    if (job.plan.upkeep == MBOPT_UPKEEP_SCALED) {
        scales = upload(job.tunings, "scale factors", stream, [](int64_t) { return 1.0; });
        scalings = allocate<Scaling>((chunk_steps + 1) * job.tunings, "scale factors");
        folds = allocate<bool>(chunk_steps, "scale factors");
        job.scalings = scalings.get();
        job.folds = folds.get();
        table_scales(job, 0, scales.get(), stream);
    } else if (job.plan.upkeep == MBOPT_UPKEEP_DRIFT) {
        job.levels = mbopt_drift_levels(&rows.source, &method.sampler);
        drifts = allocate<mbopt_drift>(int64_t{job.tunings} * (job.levels << job.levels),
                                       "the drift of absent features");
        rate_factors = allocate<float>(int64_t{1} << job.levels, "the schedule");
        job.drifts = drifts.get();
        enter_window(0);
        end_window(job, rate_factors.get(), stream); // zeros stay so; this loads its kernel
    } else if (job.plan.upkeep == MBOPT_UPKEEP_LAZY &&
               (job.rule.kind == MBOPT_OPTIMIZER_ADAMW || job.rule.l1 > 0.0f ||
                std::any_of(cohort.tunings, cohort.tunings + job.tunings, has_l2))) {
        std::vector<double> found(features + 1); // the intercept's 0 spares it the penalty
        mbopt_find_rarities(&rows.source, &method.sampler, found.data());
        rarities = upload(features + 1, "the features' rarities", stream,
                          [&](int64_t j) { return static_cast<float>(found[j]); });
        job.rarities = rarities.get();
    }
}

/* CUDA loads kernels at their first use, which should not count as training; nor should making
 * room. A launch that is refused also shows now. */
void Cohort::warm_up()
{
    const double entries = static_cast<double>(stage_steps * job.plan.seeds) * job.plan.entries;
    draw_turn(0, 0, 1);
    stage.reserve(job, stage_steps, static_cast<int64_t>(entries));
    take_steps(job, stage.fill(job, lines, 0, 1, step_starts[1]), {}, 0, stream);
    settle(job, {}, 1, 1, {}, overflow.get(), stream);
    wait(stream, "starting");
}

int64_t Cohort::anchors_per_turn() const
{
    return (job.problem.count + 1) * team_count(job) * job.plan.columns.count;
}

Job Cohort::job_of_turn(int turn) const
{
    Job own = job;
    own.cells.weights += job.cells.team_pitch * turn * team_count(job);
    if (anchors)
        own.anchors += anchors_per_turn() * turn;
    return own;
}

/* Waits to learn how many entries each step has, which sorting them needs. */
void Cohort::draw_turn(int turn, int64_t first, int64_t count)
{
    mbopt_method own = method;
    own.sampler.seed += int64_t{turn} * job.plan.seeds;
    if (repeats) { // every step's rate, but no slots
        draw_steps(own, 1, first, count, {nullptr, draws.steps, 0, 0}, stream);
        count = 1;
    }
    draw_steps(own, job.plan.seeds, first, count, draws, stream);
    measure_lines(job, draws, count, lines, scan_room, stream);
    step_starts.resize(count + 1);
    copy_async(step_starts.data(), lines.step_starts, count + 1, cudaMemcpyDeviceToHost, stream);
    wait(stream, "drawing batches");
}

/* How far one stage goes from step `first` of the leg's `count`. Long rows can cut it short. */
int64_t Cohort::end_of_stage(int64_t first, int64_t count) const
{
    const auto begin = step_starts.begin();
    const int64_t most = step_starts[first] + stage.usual_entries + stage.usual_entries / 8;
    return std::upper_bound(begin + first + 2, begin + std::min(first + stage_steps, count) + 1,
                            most) -
           begin - 1;
}

/* At a constant rate every window has the same tables. */
void Cohort::enter_window(int64_t step)
{
    const mbopt_timetable &timetable = method.timetable;
    const int64_t first = step >> job.levels << job.levels;
    const bool steady =
        timetable.kind == MBOPT_SCHEDULE_CONSTANT && tabled_window >= 0 &&
        timetable.earlier_steps + std::min(first, tabled_window) >= timetable.warmup;
    if (first == tabled_window || steady)
        return;
    table_drifts(job, timetable, first, rate_factors.get(), stream);
    tabled_window = first;
}

Moment Cohort::moment(int64_t step, int64_t stage_start) const
{
    return {static_cast<int>(step - leg_start), static_cast<int>(step - stage_start),
            static_cast<int>(step % (int64_t{1} << job.levels))};
}

/* All the runs of a turn share one pass. */
void Cohort::set_anchors(const Job &own, Moment now)
{
    const int runs = job.plan.seeds * job.tunings;
    weights_to_anchor(own, now, anchor_weights.get(), stream);
    take_anchor_gradients(own, passes.keep_slopes(anchor_weights.get(), runs, own.anchors), stream);
}

/* A launch ends where a stage, a drift window, a round of svrg or a stop does. */
void Cohort::queue_turn(int turn, const mbopt_leg &leg)
{
    const Job own = job_of_turn(turn);
    const int teams = team_count(job);
    const int64_t size = mbopt_weight_count(&rows.source) * job.plan.seeds * job.tunings;
    Staged staged = {};
    int64_t step = leg_start, stage_start = step, stage_end = step;
    for (int stop = 0; stop < leg.stop_count; stop++) {
        while (step < leg.stops[stop]) {
            if (step == stage_end) {
                const int64_t first = step - leg_start;
                const int64_t end = end_of_stage(first, leg_end - leg_start);
                staged = stage.fill(job, lines, first, end - first,
                                    step_starts[end] - step_starts[first]);
                staged.lists_per_step *= !repeats;
                stage_start = step;
                stage_end = repeats ? leg_end : leg_start + end;
            }
            const int64_t window_end =
                drifts ? mbopt_round_up(step + 1, int64_t{1} << job.levels) : INT64_MAX;
            const int64_t end = mbopt_next_anchoring(
                &method, step, std::min({leg.stops[stop], stage_end, window_end}));
            if (drifts)
                enter_window(step);
            if (mbopt_anchors_at(&method, step))
                set_anchors(own, moment(step, step));
            take_steps(own, staged, moment(step, stage_start), static_cast<int>(end - step),
                       stream);
            if (end == window_end)
                end_window(own, rate_factors.get(), stream);
            step = end;
        }
        float *snapshot = snapshots ? snapshots + (stop * turns + turn) * size : nullptr;
        settle(own, moment(step, step), teams, job.plan.columns.count, {snapshot, nullptr, nullptr},
               overflow.get(), stream);
    }
}

void Cohort::make_room(const mbopt_leg &leg)
{
    const int64_t runs = int64_t{turns} * job.plan.seeds * job.tunings;
    const int64_t size = leg.stop_count * runs * mbopt_weight_count(&rows.source);
    snapshots = leg.snapshots ? transit.reserve(size, "snapshots", stream) : nullptr;
    leg_start = leg.first;
    leg_end = leg.stops[leg.stop_count - 1];
    draw_turn(0, leg_start, leg_end - leg_start);
}

/* Seeds take turns only where some of them fill the card, so waiting between turns costs little. */
void Cohort::queue(const mbopt_leg &leg)
{
    if (scales)
        table_scales(job, static_cast<int>(leg_end - leg_start), scales.get(), stream);
    for (int turn = 0; turn < turns; turn++) {
        if (turn > 0)
            draw_turn(turn, leg_start, leg_end - leg_start);
        queue_turn(turn, leg);
    }
}

void Cohort::finish(mbopt_leg &leg)
{
    const int64_t count =
        int64_t{leg.stop_count} * turns * job.plan.seeds * job.tunings * job.problem.outputs;
    int overflowed = 0;
    if (snapshots)
        copy_async(leg.snapshots, snapshots, count * (job.problem.features + int64_t{1}),
                   cudaMemcpyDeviceToHost, stream);
    copy_async(&overflowed, overflow.get(), 1, cudaMemcpyDeviceToHost, stream);
    wait(stream, "taking steps");
    leg.finite = !overflowed;
    restore_intercepts(leg.snapshots, count);
}

/* A lazy intercept is held less the offsets' score. */
void Cohort::restore_intercepts(float *weights, int64_t count) const
{
    const int64_t features = job.problem.features;
    for (int64_t i = 0; weights && job.plan.upkeep == MBOPT_UPKEEP_LAZY && i < count; i++) {
        float *line = weights + i * (features + 1);
        line[features] =
            static_cast<float>(line[features] + mbopt_offset_score(&rows.source, line));
    }
}

/* The lift starts at 0. The offsets' score, like its velocity, is a sum over the features'; its
 * squares are never used. */
void Cohort::load(const float *from, int64_t field)
{
    const int64_t features = job.problem.features, width = features + job.plan.extras;
    const bool lazy_weights = job.plan.upkeep == MBOPT_UPKEEP_LAZY && field == 0;
    const auto held = upload(width * job.problem.outputs, "the weights", stream, [&](int64_t i) {
        const float *line = from + i / width * (features + 1);
        const int64_t extra = i % width - features;
        if (extra == MBOPT_INTERCEPT && lazy_weights)
            return static_cast<float>(line[features] - mbopt_offset_score(&rows.source, line));
        if (extra == MBOPT_OFFSET_SCORE)
            return static_cast<float>(mbopt_offset_score(&rows.source, line));
        return extra <= MBOPT_INTERCEPT ? line[features + extra] : 0.0f;
    });
    hold(job, held.get(), field, stream);
    wait(stream, "copying the weights");
}

void Cohort::fetch(const mbopt_state &to)
{
    const int64_t size = mbopt_weight_count(&rows.source);
    const auto copy = [&](float *mbopt_state::*array) {
        if (!(to.*array))
            return;
        mbopt_state on_card = {};
        on_card.*array = transit.reserve(size, "the weights", stream);
        settle(job, moment(leg_end, leg_end), 1, job.problem.outputs, on_card, overflow.get(),
               stream);
        copy_async(to.*array, on_card.*array, size, cudaMemcpyDeviceToHost, stream);
    };
    copy(&mbopt_state::weights);
    copy(&mbopt_state::velocity);
    copy(&mbopt_state::squares);
    wait(stream, "copying the weights");
    restore_intercepts(to.weights, job.problem.outputs);
}

void Cohort::copy_state(const mbopt_state &host, cudaMemcpyKind kind)
{
    const mbopt_state kept = {host.weights, job.cells.velocity ? host.velocity : nullptr,
                              job.cells.squares ? host.squares : nullptr};
    if (kind == cudaMemcpyDeviceToHost) {
        fetch(kept);
        return;
    }
    if (kept.weights)
        load(kept.weights, 0);
    if (kept.velocity)
        load(kept.velocity, job.cells.velocity);
    if (kept.squares)
        load(kept.squares, job.cells.squares);
}

} // namespace mbopt::sparse
