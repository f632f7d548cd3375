#include <cooperative_groups.h>

#include "kernels/step_math.cuh"
#include "sparse/steps/step.cuh"

namespace mbopt::sparse {
namespace {

/* A team, as one of its threads sees it. The last warp of each block is a *scout*, which asks for
 * the next step's entries while the others work. */
struct Team {
    __device__ explicit Team(const Job &job)
        : job(job), columns(job.plan.columns), seed(team_index() / job.plan.teams_per_seed),
          part_of_seed(team_index() - seed * job.plan.teams_per_seed),
          workers(block_size() / WARP - 1), crew{block_index() * workers + warp_index(),
                                                 job.plan.members * workers, !job.plan.grid},
          meeting{job.meeting.sums + team_index() * most_tiles(job.plan) * columns.count,
                  job.meeting.arrivals + team_index() * most_tiles(job.plan) * columns.groups},
          slopes(job.slopes + team_index() * job.plan.slots * columns.count)
    {
    }

    /* Either barrier orders the team's accesses to global memory. A grid's spans all the teams of
     * the launch, so every team must pass the same ones. */
    template <typename Work, typename Scout>
    __device__ void phase(Work work, Scout scout) const
    {
        if (warp_index() < workers)
            work();
        else
            scout();
        if (job.plan.grid)
            cooperative_groups::this_grid().sync();
        else
            __syncthreads();
    }

    template <typename Work>
    __device__ void phase(Work work) const
    {
        phase(work, [] {});
    }

    __device__ Strand strand(int column) const
    {
        return {job, team_index(), part_of_seed, column};
    }

    template <typename Product>
    __device__ void sum(const Tile *tiles, const Batch &batch) const
    {
        sum_segments(
            job.plan.tiles, [&](int i) { return tiles[i]; }, columns, meeting, crew,
            [&](int column) { return Product(strand(column), batch); });
    }

    /* Calls visit(strand, first feature, stride), so that adjacent threads have adjacent cells. */
    template <typename Visit>
    __device__ void share_cells(Visit visit) const
    {
        const int threads = crew.warps * WARP, stride = max(1, threads / columns.count);
#pragma unroll 1
        for (int i = crew.warp * WARP + lane_index(); i < stride * columns.count; i += threads)
            visit(strand(i % columns.count), i / columns.count, stride);
    }

    const Job &job;
    const Columns &columns;
    const int seed, part_of_seed;
    const int workers; // warps of a block
    const Crew crew;
    const Meeting meeting;
    float *const slopes;
};

__device__ inline void prefetch(const void *address)
{
    asm volatile("prefetch.global.L1 [%0];" ::"l"(__cvta_generic_to_global(address)));
}

/* A warp's worth of requests, for the start of some memory that will soon be read. */
template <typename T>
__device__ void fetch_ahead(const T *first, int64_t count)
{
    constexpr int LINE = 128, MOST_BYTES = 8 << 10;
    const auto bytes = static_cast<int>(mbopt_min(count * int64_t{sizeof(T)}, MOST_BYTES));
#pragma unroll 1
    for (int at = lane_index() * LINE; at < bytes + LINE && bytes > 0; at += WARP * LINE)
        prefetch(reinterpret_cast<const char *>(first) + min(at, bytes - 1));
}

/* Asks for the entries of the block's first tiles in the step after that of `tiles`, and for those
 * tiles of the step after that, if it is among the `left`. */
__device__ inline void fetch_list_ahead(const Team &team, const Staged &staged,
                                        const KeyedList &list, const Tile *tiles, int left)
{
    const int64_t stride = int64_t{staged.lists_per_step} * team.job.plan.tiles;
    int first = block_index() * team.workers, last = first + team.workers - 1;
    if (team.columns.groups > 1) {
        first /= team.columns.groups;
        last /= team.columns.groups;
    }
    last = min(last, team.job.plan.tiles - 1);
    if (left == 0 || first > last)
        return;
    const int64_t begin = tiles[stride + first].begin, count = tiles[stride + last].end - begin;
    fetch_ahead(list.keys + begin, count);
    fetch_ahead(list.entries + begin, count);
    if (left > 1)
        fetch_ahead(tiles + 2 * stride + first, last - first + 1);
}

/* The same for the next step's labels, anchors and rates. */
__device__ inline void fetch_numbers_ahead(const Team &team, const Batch &batch)
{
    const Job &job = team.job;
    if (team.crew.one_block)
        fetch_ahead(batch.labels + batch.staged.lists_per_step * job.plan.slots, job.plan.slots);
    if (job.anchors && team.crew.one_block && batch.staged.lists_per_step &&
        lane_index() < job.plan.slots)
        prefetch(anchors_of(job, batch.ids[batch.staged.ids.per_step + lane_index()]));
    if (job.scalings)
        prefetch(&team.strand(0).scaling(batch.now.in_leg + 1));
    prefetch(job.steps + batch.now.in_leg + 1);
}

/* Replaces scores by softmax's slopes. Adjacent lanes share one run's scores of one row. */
__device__ inline void take_softmax(const Team &team, const Batch &batch)
{
    const int outputs = team.job.problem.outputs, runs = team.columns.count / outputs;
    const int bits = lane_bits_for(outputs), lanes = 1 << bits, each = WARP >> bits;
    const int64_t count = team.job.plan.slots * runs;
    for (int64_t first = int64_t{team.crew.warp} * each; first < count;
         first += int64_t{team.crew.warps} * each) {
        const int64_t item = first + (lane_index() >> bits);
        const int own = item < count ? lane_index() & (lanes - 1) : outputs;
        float *scores = batch.slopes + item * outputs;
        float top[1] = {-INFINITY}, total[1] = {0.0f};
        for (int k = own; k < outputs; k += lanes)
            top[0] = fmaxf(top[0], scores[k]);
        across_lanes(top, lanes, [](float a, float b) { return fmaxf(a, b); });
        for (int k = own; k < outputs; k += lanes)
            total[0] += mbopt_bounded_exp(scores[k] - top[0]);
        sum_across_lanes(total, lanes);
        const int64_t slot = item / runs;
        const auto first_column = static_cast<int>(item - slot * runs) * outputs;
        for (int k = own; k < outputs; k += lanes) {
            const float slope = mbopt_softmax_slope(mbopt_bounded_exp(scores[k] - top[0]), total[0],
                                                    batch.labels[slot].target, k);
            scores[k] = counted_slope(team.job, batch, slot, first_column + k, slope);
        }
    }
}

__device__ inline void fold_scales(const Team &team, Moment now)
{
    team.share_cells([&](const Strand &strand, uint32_t first, uint32_t stride) {
        const float fold = strand.scaling(now.in_leg).fold;
        for (uint32_t j = first; fold != 1.0f && j < team.job.problem.features; j += stride)
            *strand.place(j) *= fold;
    });
}

/* The intercept's note is the sum of the slopes, which offsets need, and the next step replaces. */
__device__ inline void step_every_weight(const Team &team, Moment now)
{
    constexpr int AT_ONCE = 4; // cells in flight
    const Job &job = team.job;
    const uint32_t features = job.problem.features;
    const mbopt_step step = job.steps[now.in_leg];
    team.share_cells([&](const Strand &strand, uint32_t first, uint32_t stride) {
        const float slope_sum = strand.note(features);
#pragma unroll 1
        for (; first <= features; first += AT_ONCE * stride) {
            Cell cells[AT_ONCE];
            float sums[AT_ONCE], offsets[AT_ONCE];
#pragma unroll
            for (int i = 0; i < AT_ONCE; i++) {
                const uint32_t j = first + i * stride <= features ? first + i * stride : first;
                cells[i] = strand.load(j);
                sums[i] = strand.note(j);
                offsets[i] = job.problem.offsets && j < features ? job.problem.offsets[j] : 0.0f;
            }
#pragma unroll
            for (int i = 0; i < AT_ONCE; i++) {
                const uint32_t j = first + i * stride;
                if (j > features)
                    break;
                Cell &cell = cells[i];
                cell.w = mbopt_rule_apply(job.rule.kind, &job.rule, strand.about.tuning, &step,
                                          j < features, cell.w, sums[i] - offsets[i] * slope_sum,
                                          &cell.v, &cell.r);
                strand.store(j, cell);
                if (sums[i] != 0.0f && j < features)
                    strand.note(j) = 0.0f;
            }
        }
    });
}

__device__ inline void score_offsets(const Team &team)
{
    const int64_t features = team.job.problem.features;
    const int parts = team.job.plan.offset_tiles;
    const auto part_at = [&](int part) {
        return Tile{features * part / parts, features * (part + 1) / parts, 0, part, parts};
    };
    sum_segments(parts, part_at, team.columns, team.meeting, team.crew,
                 [&](int column) { return OffsetProduct{team.strand(column)}; });
}

/* Finishes each feature that the batch has, as if its whole sum had just been found. */
template <mbopt_upkeep UPKEEP>
__device__ void update_from_pool(const Team &team, const Batch &batch)
{
    const Job &job = team.job;
    team.share_cells([&](const Strand &strand, uint32_t first, uint32_t stride) {
        const UpdateProduct<UPKEEP> update(strand, batch);
        for (uint32_t j = first; j < job.problem.features + job.plan.extras; j += stride)
            if (!job.pool.marks || strand.pool_mark(j) != 0.0f)
                update.finish(batch.first_key + j, strand.pooled(j));
    });
}

enum class Part { WHOLE, SUMS, UPDATE }; // of a step

/* Takes `count` steps: the scores from the batch's list of rows, a barrier, the gradient and the
 * update from its list of features, a barrier. Softmax, a fold, stepping every weight and then
 * scoring the offsets each add a phase. A step may be taken in parts, which meet in the pool.
 * Split: a team per grid row, and a warp per tile and group of columns.
 * Bytes: streams 24 an entry, which were asked for a step earlier. Each entry gathers a line of
 *        weights and one of slopes, and each feature of the batch rewrites its cells. Small batches
 *        are bound by those trips to the L2 cache, and large ones by its sectors.
 * Order: fixed by the batch's own entries and the plan, with no float atomics. */
template <mbopt_upkeep UPKEEP, Part PART>
__global__ void __launch_bounds__(MOST_THREADS, 1)
    sparse_steps_kernel(const __grid_constant__ Job job, const __grid_constant__ Staged staged,
                        Moment now, int count)
{
    const Team team(job);
#pragma unroll 1
    for (int left = count - 1; left >= 0; left--, now.in_leg++, now.in_stage++, now.in_window++) {
        const int64_t list = int64_t{now.in_stage} * staged.lists_per_step + team.seed;
        const Batch batch = {staged,
                             now,
                             static_cast<uint32_t>(list) * (job.problem.features + job.plan.extras),
                             staged.labels + list * job.plan.slots,
                             staged.ids.first + team.seed * staged.ids.per_seed +
                                 now.in_stage * staged.ids.per_step,
                             team.slopes};
        const bool folds = UPKEEP == MBOPT_UPKEEP_SCALED && job.folds[now.in_leg];
        const Tile *rows = staged.row_tiles + list * job.plan.tiles;
        const Tile *features = staged.feature_tiles + list * job.plan.tiles;
        if constexpr (PART != Part::UPDATE) {
            team.phase([&] { team.sum<ScoreProduct<UPKEEP>>(rows, batch); },
                       [&] {
                           fetch_list_ahead(team, staged, staged.by_row, rows, left);
                           if (left > 0)
                               fetch_numbers_ahead(team, batch);
                       });
            if (mbopt_loss_is_softmax(job.problem.loss, job.problem.outputs))
                team.phase([&] { take_softmax(team, batch); });
        }
        if constexpr (PART == Part::SUMS) {
            team.phase([&] { team.sum<PoolProduct>(features, batch); });
            return;
        }
        if (folds)
            team.phase([&] { fold_scales(team, now); });
        if constexpr (PART == Part::UPDATE)
            team.phase([&] { update_from_pool<UPKEEP>(team, batch); });
        else
            team.phase([&] { team.sum<UpdateProduct<UPKEEP>>(features, batch); },
                       [&] { fetch_list_ahead(team, staged, staged.by_feature, features, left); });
        if (UPKEEP == MBOPT_UPKEEP_EVERY)
            team.phase([&] { step_every_weight(team, now); });
        if (UPKEEP == MBOPT_UPKEEP_EVERY && job.plan.offset_tiles)
            team.phase([&] { score_offsets(team); });
    }
}

template <Part PART>
auto kernel_for(mbopt_upkeep upkeep)
{
    return upkeep == MBOPT_UPKEEP_EVERY    ? sparse_steps_kernel<MBOPT_UPKEEP_EVERY, PART>
           : upkeep == MBOPT_UPKEEP_SCALED ? sparse_steps_kernel<MBOPT_UPKEEP_SCALED, PART>
           : upkeep == MBOPT_UPKEEP_DRIFT  ? sparse_steps_kernel<MBOPT_UPKEEP_DRIFT, PART>
                                           : sparse_steps_kernel<MBOPT_UPKEEP_LAZY, PART>;
}

template <Part PART>
void launch(const Job &job, const Staged &staged, Moment first, int count, cudaStream_t stream)
{
    const Plan &plan = job.plan;
    cudaLaunchAttribute cooperative = {};
    cooperative.id = cudaLaunchAttributeCooperative;
    cooperative.val.cooperative = 1;
    cudaLaunchConfig_t config = {};
    config.gridDim = dim3(plan.members, team_count(job));
    config.blockDim = plan.threads;
    config.stream = stream;
    config.attrs = &cooperative;
    config.numAttrs = plan.grid;
    check(cudaLaunchKernelEx(&config, kernel_for<PART>(plan.upkeep), job, staged, first, count),
          "launching the sparse kernel");
}

} // namespace

int resident_blocks(mbopt_upkeep upkeep)
{
    int blocks = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel_for<Part::WHOLE>(upkeep),
                                                        MOST_THREADS, 0),
          "preparing the sparse kernel");
    return blocks;
}

void take_steps(const Job &job, const Staged &staged, Moment first, int count, cudaStream_t stream)
{
    launch<Part::WHOLE>(job, staged, first, count, stream);
}

void pool_sums(const Job &job, const Staged &staged, Moment now, cudaStream_t stream)
{
    launch<Part::SUMS>(job, staged, now, 1, stream);
}

void apply_pool(const Job &job, Moment now, cudaStream_t stream)
{
    launch<Part::UPDATE>(job, {}, now, 1, stream);
}

} // namespace mbopt::sparse
