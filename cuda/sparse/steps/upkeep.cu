/* What keeps the weights of absent features right, between the launches that take steps. */
#include "kernels/grid_stride.cuh"
#include "sparse/steps/cells.cuh"

namespace mbopt::sparse {

/* Split: one thread per tuning, since each scale follows from the last. */
static __global__ void scales_kernel(Job job, const mbopt_step *__restrict__ steps, int count,
                                     Scaling *__restrict__ scalings, bool *__restrict__ folds,
                                     double *scales)
{
    for (int64_t run = first_item(); run < job.tunings; run += item_stride()) {
        const mbopt_tuning tuning = job.columns[run * job.problem.outputs].tuning;
        double scale = scales[run];
        Scaling *own = scalings + run;
#pragma unroll 4
        for (int i = 0; i < count; i++, own += job.tunings) {
            const mbopt_step step = steps[i];
            const double before = scale, after = mbopt_scale_after(scale, tuning, &step);
            const bool safe = mbopt_scale_is_safe(after);
            scale = safe ? after : 1.0;
            *own = {static_cast<float>(before), safe ? 1.0f : static_cast<float>(after),
                    -tuning.lr * step.rate_factor * step.per_row / static_cast<float>(scale)};
            if (!safe)
                folds[i] = true;
        }
        *own = {static_cast<float>(scale), 1.0f, 0.0f};
        scales[run] = scale;
    }
}

void table_scales(const Job &job, int count, double *scales, cudaStream_t stream)
{
    check(cudaMemsetAsync(job.folds, 0, count, stream), "clearing memory");
    launch_over(job.tunings, stream, scales_kernel, job, job.steps, count, job.scalings, job.folds,
                scales);
}

static __global__ void factors_kernel(mbopt_timetable timetable, int64_t first, int count,
                                      float *rate_factors)
{
    for (int64_t i = first_item(); i < count; i += item_stride())
        rate_factors[i] = mbopt_step_at(&timetable, first + i, 1).rate_factor;
}

/* Split: one thread per run of a level of a table. They are numbered as a heap's nodes are. */
static __global__ void drifts_kernel(Job job, const float *__restrict__ rate_factors,
                                     mbopt_drift *__restrict__ drifts)
{
    const int levels = job.levels, nodes = 2 << levels;
    for (int64_t i = first_item(); i < int64_t{job.tunings} * nodes; i += item_stride()) {
        const int64_t run = i / nodes;
        const int node = static_cast<int>(i % nodes), depth = 31 - __clz(node);
        if (depth > 0)
            mbopt_drift_fill_run(drifts + run * (levels << levels), levels, levels - depth,
                                 node - (1 << depth), &job.rule,
                                 job.columns[run * job.problem.outputs].tuning, rate_factors);
    }
}

void table_drifts(const Job &job, const mbopt_timetable &timetable, int64_t first,
                  float *rate_factors, cudaStream_t stream)
{
    launch_over(1 << job.levels, stream, factors_kernel, timetable, first, 1 << job.levels,
                rate_factors);
    launch_over(int64_t{job.tunings} << (job.levels + 1), stream, drifts_kernel, job, rate_factors,
                job.drifts);
}

/* Calls visit(strand, feature, line), in the order of the cells. A line is a column of a team. */
template <typename Visit>
static __device__ void for_each_cell(const Job &job, int teams, int64_t features, int columns,
                                     Visit visit)
{
    for (int64_t i = first_item(); i < teams * features * columns; i += item_stride()) {
        const int64_t row = i / columns;
        const auto team = static_cast<int>(row / features),
                   column = static_cast<int>(i - row * columns);
        visit(Strand(job, team, team % job.plan.teams_per_seed, column),
              static_cast<uint32_t>(row - team * features), int64_t{team} * columns + column);
    }
}

static __global__ void window_kernel(Job job, int teams, int64_t features,
                                     const float *rate_factors)
{
    const int last = (1 << job.levels) - 1;
    for_each_cell(job, teams, features, job.plan.columns.count,
                  [&](const Strand &strand, uint32_t feature, int64_t) {
                      if (strand.reached(feature) <= last) {
                          Cell cell = strand.load_drifted(feature, last);
                          const mbopt_drift drift = mbopt_drift_round(mbopt_drift_of_step(
                              &job.rule, strand.about.tuning, rate_factors[last]));
                          cell.w = mbopt_drift_apply(&drift, cell.w, &cell.v);
                          strand.store(feature, {cell.w, cell.v, cell.v});
                      }
                      strand.reached(feature) = 0;
                  });
}

void end_window(const Job &job, const float *rate_factors, cudaStream_t stream)
{
    const int teams = team_count(job);
    const int64_t features = int64_t{job.problem.features} + job.plan.extras;
    launch_over(teams * features * job.plan.columns.count, stream, window_kernel, job, teams,
                features, rate_factors);
}

static __global__ void anchor_kernel(Job job, Moment now, float *by_feature)
{
    const uint32_t features = job.problem.features;
    const int64_t lines = int64_t{team_count(job)} * job.plan.columns.count;
    for_each_cell(job, team_count(job), features + int64_t{1}, job.plan.columns.count,
                  [&](const Strand &strand, uint32_t feature, int64_t line) {
                      float *own = strand.place(feature), weight = *own;
                      if (job.plan.upkeep == MBOPT_UPKEEP_DRIFT) {
                          *own = weight = strand.load_drifted(feature, now.in_window).w;
                          strand.reached(feature) = now.in_window;
                      }
                      if (feature == features && job.problem.offsets)
                          weight -= *strand.place(features + MBOPT_OFFSET_SCORE);
                      by_feature[feature * lines + line] = weight;
                  });
}

static int64_t weight_count(const Job &job)
{
    return (job.problem.features + int64_t{1}) * team_count(job) * job.plan.columns.count;
}

void weights_to_anchor(const Job &job, Moment now, float *by_feature, cudaStream_t stream)
{
    launch_over(weight_count(job), stream, anchor_kernel, job, now, by_feature);
}

static __global__ void anchor_gradients_kernel(Job job, const double *gradients, double share,
                                               bool to_pool)
{
    const Problem &problem = job.problem;
    const int64_t width = problem.features + int64_t{1};
    for_each_cell(job, team_count(job), width, job.plan.columns.count,
                  [&](const Strand &strand, uint32_t feature, int64_t line) {
                      double mean = gradients[line * width + feature];
                      if (feature == problem.features)
                          mean = problem.intercept ? mean : 0.0;
                      else if (problem.offsets)
                          mean -=
                              problem.offsets[feature] * gradients[line * width + problem.features];
                      float &to =
                          to_pool
                              ? job.pool.sums[line * (problem.features + job.plan.extras) + feature]
                              : strand.place(feature)[job.cells.velocity];
                      to = static_cast<float>(share * mean);
                  });
}

void take_anchor_gradients(const Job &job, const double *gradients, cudaStream_t stream)
{
    launch_over(weight_count(job), stream, anchor_gradients_kernel, job, gradients, 1.0, false);
}

void pool_anchor_gradients(const Job &job, const double *gradients, double share,
                           cudaStream_t stream)
{
    launch_over(weight_count(job), stream, anchor_gradients_kernel, job, gradients, share, true);
}

static __device__ Cell settled(const Strand &strand, uint32_t feature, Moment now)
{
    const Job &job = strand.job;
    const bool drifts = job.plan.upkeep == MBOPT_UPKEEP_DRIFT;
    Cell cell = drifts ? strand.load_drifted(feature, now.in_window) : strand.load(feature);
    if (feature == job.problem.features)
        return cell;
    if (job.plan.upkeep == MBOPT_UPKEEP_SCALED)
        cell.w *= strand.scaling(now.in_leg).before;
    if (job.plan.extras > MBOPT_LIFT) {
        const Cell lift = strand.load(job.problem.features + MBOPT_LIFT);
        cell.w += job.problem.offsets[feature] * lift.w;
        cell.v += job.problem.offsets[feature] * lift.v;
    }
    return cell;
}

/* Split: one thread per weight. Reads are adjacent, and the L2 cache joins the writes. */
static __global__ void settle_kernel(Job job, Moment now, int teams, int columns, mbopt_state to,
                                     int *overflow)
{
    const int64_t width = job.problem.features + int64_t{1};
    for_each_cell(job, teams, width, columns,
                  [&](const Strand &strand, uint32_t feature, int64_t line) {
                      const Cell cell = settled(strand, feature, now);
                      if (to.weights)
                          to.weights[line * width + feature] = cell.w;
                      if (to.velocity)
                          to.velocity[line * width + feature] = cell.v;
                      if (to.squares)
                          to.squares[line * width + feature] = cell.r;
                      if (!isfinite(cell.w))
                          atomicOr(overflow, 1);
                  });
}

void settle(const Job &job, Moment now, int teams, int columns, const mbopt_state &to,
            int *overflow, cudaStream_t stream)
{
    launch_over((job.problem.features + int64_t{1}) * teams * columns, stream, settle_kernel, job,
                now, teams, columns, to, overflow);
}

static __global__ void hold_kernel(Job job, int64_t width, const float *from, int64_t field)
{
    for_each_cell(job, 1, width, job.problem.outputs,
                  [&](const Strand &strand, uint32_t feature, int64_t line) {
                      strand.place(feature)[field] = from[line * width + feature];
                  });
}

void hold(const Job &job, const float *from, int64_t field, cudaStream_t stream)
{
    const int64_t width = int64_t{job.problem.features} + job.plan.extras;
    launch_over(width * job.problem.outputs, stream, hold_kernel, job, width, from, field);
}

} // namespace mbopt::sparse
