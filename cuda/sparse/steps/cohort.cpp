#include "sparse/steps/cohort.h"

#include <algorithm>

#include "kernels/launchers.h"
#include "leg.h"
#include "train/sparse_rows.h"

namespace mbopt::sparse {

Cohort::Cohort(const Setting &setting, const mbopt_cohort &cohort, const Plan &plan, Stage &stage)
    : rows(setting.rows), passes(setting.passes), exchange(setting.exchange), method(cohort.method),
      stream(stage.stream), turns(cohort.seeds / plan.seeds)
{
    job.problem = rows.problem;
    job.plan = plan;
    job.rule = method.rule;
    job.tunings = cohort.tuning_count;

    const bool draws_ahead = !plan.streams && !has_one_batch(method.sampler);
    const int64_t lines_per_step =
        mbopt_max(draws_ahead ? plan.seeds * plan.slots : 0, job.tunings);
    const int64_t most_lines = 2 * setting.allowance.usual_entries / std::max(setting.cohorts, 2);
    chunk_steps = std::max<int64_t>(
        1, std::min({static_cast<int64_t>(MBOPT_CHUNK_SECONDS / plan.step_seconds),
                     most_lines / lines_per_step, method.timetable.planned_steps}));
    allocate_weights(cohort);
    if (plan.in_pieces || exchange.ranks)
        allocate_pool();
    if (method.anchor_period)
        allocate_anchors(setting.budget.left() - setting.allowance.promised_bytes);
    steps = allocate<mbopt_step>(chunk_steps, "the schedule");
    job.steps = steps.get();
    const FeedSetting fed = {rows, job, method.sampler, stage, steps.get(), chunk_steps};
    feed = plan.streams ? make_host_feed(fed, setting.courier) : make_card_feed(fed);
    prepare_upkeep(cohort);
    warm_up();
    exchange.prepare(job.pool.sums, job.pool.size, stream);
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
    slopes = allocate_zeros<float>(teams * job.plan.slots * count, "a batch's slopes", stream);
    shared_sums = allocate<float>(teams * most_tiles(plan) * count, "partial sums");
    arrivals = allocate_zeros<unsigned>(teams * most_tiles(plan) * plan.columns.groups,
                                        "partial sums", stream);
    overflow = allocate_zeros<int>(1, "a flag", stream);
    job.cells.weights = cells.get();
    job.slopes = slopes.get();
    job.meeting = {shared_sums.get(), arrivals.get()};
}

void Cohort::allocate_pool()
{
    const int64_t lines = team_count(job) * (int64_t{job.problem.features} + job.plan.extras);
    const int64_t sums = lines * job.plan.columns.count;
    const int64_t marks = job.plan.upkeep == MBOPT_UPKEEP_EVERY ? 0 : lines;
    pool = allocate_zeros<float>(sums + marks, "a batch's gradient", stream);
    job.pool = {pool.get(), marks ? pool.get() + sums : nullptr, sums + marks};
}

void Cohort::allocate_anchors(int64_t spare_bytes)
{
    const int64_t width = job.problem.features + int64_t{1}, count = turns * anchors_per_turn();
    anchor_weights =
        allocate<float>(team_count(job) * width * job.plan.columns.count, "svrg's snapshot");
    if (count * int64_t{sizeof(float)} <= spare_bytes / 2) {
        anchors = allocate_zeros<float>(count, "svrg's slopes", stream);
        job.anchors = anchors.get();
    } else {
        host_anchors = allocate_pinned<float>(count, "svrg's slopes");
        job.anchors = host_anchors.get();
        std::fill_n(job.anchors, count, 0.0f);
    }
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
        if (const auto status = mbopt_find_rarities(&rows.source, &method.sampler, found.data()))
            throw Reported{status};
        rarities = upload(features + 1, "the features' rarities", stream,
                          [&](int64_t j) { return static_cast<float>(found[j]); });
        job.rarities = rarities.get();
    }
}

/* CUDA loads kernels at their first use, which should not count as training; nor should making
 * room. A launch that is refused also shows now. */
void Cohort::warm_up()
{
    feed->begin(method, 0, 1);
    take_steps(job, feed->next().staged, {}, 0, stream);
    settle(job, {}, 1, 1, {}, overflow.get(), stream);
    if (exchange.ranks && job.anchors) // the others cannot hear of a lack of room amid steps
        pass_for_anchors(job, {});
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
    if (job.anchors)
        own.anchors += anchors_per_turn() * turn;
    return own;
}

void Cohort::begin_turn(int turn)
{
    mbopt_method own = method;
    own.sampler.seed += int64_t{turn} * job.plan.seeds;
    feed->begin(own, leg_start, leg_end);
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
const double *Cohort::pass_for_anchors(const Job &own, Moment now)
{
    const int runs = job.plan.seeds * job.tunings;
    weights_to_anchor(own, now, anchor_weights.get(), stream);
    return passes.keep_slopes(anchor_weights.get(), runs, {own.anchors, host_anchors != nullptr});
}

void Cohort::set_anchors(const Job &own, Moment now)
{
    const double *gradients = pass_for_anchors(own, now);
    if (!exchange.ranks) {
        take_anchor_gradients(own, gradients, stream);
        return;
    }
    const double share =
        static_cast<double>(job.problem.count) / static_cast<double>(rows.source.all_rows);
    clear_pool();
    pool_anchor_gradients(own, gradients, share, stream);
    exchange.add(job.pool.sums, job.pool.size, stream);
    hold(own, job.pool.sums, job.cells.velocity, stream);
}

void Cohort::clear_pool()
{
    check(cudaMemsetAsync(job.pool.sums, 0, job.pool.size * sizeof(float), stream),
          "clearing sums");
}

/* `load` has the batch or its first piece, and is left with its last. */
void Cohort::take_pooled_step(const Job &own, int64_t step, Load &load)
{
    clear_pool();
    for (;; load = feed->next()) {
        pool_sums(own, load.staged, moment(step, load.first), stream);
        if (load.end > step)
            break;
    }
    exchange.add(job.pool.sums, job.pool.size, stream);
    apply_pool(own, moment(step, step), stream);
}

/* A launch ends where a stage, a drift window, a round of svrg or a stop does. */
void Cohort::queue_turn(int turn, const mbopt_leg &leg)
{
    const Job own = job_of_turn(turn);
    const int teams = team_count(job);
    const int64_t size = mbopt_weight_count(&rows.source) * job.plan.seeds * job.tunings;
    int64_t step = leg_start;
    Load load = {{}, step, step};
    for (int stop = 0; stop < leg.stop_count; stop++) {
        while (step < leg.stops[stop]) {
            if (step == load.end)
                load = feed->next();
            const int64_t window_end =
                drifts ? mbopt_round_up(step + 1, int64_t{1} << job.levels) : INT64_MAX;
            const int64_t end =
                pool ? step + 1
                     : mbopt_next_anchoring(&method, step,
                                            std::min({leg.stops[stop], load.end, window_end}));
            if (drifts)
                enter_window(step);
            if (mbopt_anchors_at(&method, step))
                set_anchors(own, moment(step, step));
            if (pool)
                take_pooled_step(own, step, load);
            else
                take_steps(own, load.staged, moment(step, load.first), static_cast<int>(end - step),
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
    begin_turn(0);
}

/* Seeds take turns only where some of them fill the card, so waiting between turns costs little. */
void Cohort::queue(const mbopt_leg &leg)
{
    if (scales)
        table_scales(job, static_cast<int>(leg_end - leg_start), scales.get(), stream);
    for (int turn = 0; turn < turns; turn++) {
        if (turn > 0)
            begin_turn(turn);
        queue_turn(turn, leg);
    }
}

void Cohort::finish(mbopt_leg &leg)
{
    const int64_t count =
        int64_t{leg.stop_count} * turns * job.plan.seeds * job.tunings * job.problem.outputs;
    finish_leg(leg, snapshots, count * (job.problem.features + int64_t{1}), overflow.get(),
               exchange, stream);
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
