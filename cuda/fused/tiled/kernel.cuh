#pragma once

#include "fused/kernels.h"
#include "fused/sums.cuh"
#include "fused/teams.cuh"
#include "fused/tiled/products.cuh"
#include "fused/tiled/ring.cuh"

namespace mbopt::tiled {

/* One block's part in the steps. N is the number of outputs in a group. */
template <typename Team, int N, bool ON_CHIP>
class Member {
public:
    __device__ Member(const FusedArguments &arguments, char *shared_memory)
        : job(arguments.job), plan(arguments.plan), shared(shared_memory),
          spill(arguments.spill + (team_index() * plan.members + block_index()) * plan.spill_bytes),
          team(plan, shared, arguments.exchange), slice(find_slice()),
          groups(N == 1 ? 1 : job.problem.padded_outputs / N), size(groups * N * slice.quads),
          own_weights(by_rows() ? owned_items(plan, size) : Range{0, size}),
          own_rows(by_columns() ? owned_items(plan, plan.tile_rows) : Range{0, plan.tile_rows}),
          share(plan, groups * slice.quads)
    {
    }

    __device__ void run(int64_t steps)
    {
        Ring<ON_CHIP> ring(job, plan, slice, steps, at<Quad>(plan.ring),
                           reinterpret_cast<mbopt_step *>(shared + plan.tiled.notes));
        load_state();
        for (int number = 0; number < steps; number++) {
            for (int i = 0; i < plan.tiles; i++) {
                const Quad *tile = ring.take();
                Team::sync_block();
                send_scores(tile);
                ring.refill(); // while the scores are on their way
                find_slopes(tile);
                gradient_tile(plan, share, tile, at<Scores>(plan.tiled.slopes), slice.quads, groups,
                              i > 0, at<Quad>(plan.tiled.gradients));
            }
            update(ring.step());
        }
        Team::sync_block();
        store_state();
        team.finish();
    }

private:
    using Scores = Floats<N>;

    __device__ bool by_rows() const
    {
        return Team::swaps && plan.by_rows;
    }

    __device__ bool by_columns() const
    {
        return Team::swaps && plan.by_columns;
    }

    /* With ON_CHIP the compiler can see that every array is in shared memory. */
    template <typename T>
    __device__ T *at(const Place &place) const
    {
        return reinterpret_cast<T *>((ON_CHIP || place.shared ? shared : spill) + place.offset);
    }

    __device__ Slice find_slice() const
    {
        const int row_quads = static_cast<int>(job.problem.width / 4);
        const int first = by_columns() ? block_index() * plan.tiled.slice : 0;
        const int quads = max(0, min(plan.tiled.slice, row_quads - first));
        return {first, quads, quads > 0 && first + quads == row_quads ? quads : quads + 1};
    }

    /* Where the member's weight `i` lies in the job's arrays. */
    __device__ Quad &in_job(float *array, int i) const
    {
        const int64_t row_start = i / slice.quads * (job.problem.width / 4);
        return team_state(job, array)[row_start + slice.first + i % slice.quads];
    }

    /* Calls move(ours, the job's) for each quad of the rule's state that this member owns. */
    template <typename Move>
    __device__ void for_rule_state(Move move) const
    {
        for (int i = thread_index(); i < own_weights.count; i += block_size()) {
            if (mbopt_rule_has_velocity(job.rule.kind))
                move(at<Quad>(plan.tiled.velocity)[i],
                     in_job(job.state.velocity, own_weights.first + i));
            if (mbopt_rule_has_squares(job.rule.kind))
                move(at<Quad>(plan.tiled.squares)[i],
                     in_job(job.state.squares, own_weights.first + i));
        }
    }

    __device__ void load_state() const
    {
        for (int i = thread_index(); i < size; i += block_size())
            at<Quad>(plan.weights)[i] = in_job(job.state.weights, i);
        for (int i = thread_index(); i < groups * N; i += block_size())
            at<mbopt_tuning>(plan.tiled.tunings)[i] = job.tunings[team_index() * groups * N + i];
        for_rule_state([](Quad &ours, const Quad &jobs) { ours = jobs; });
    }

    __device__ void store_state() const
    {
        for (int i = thread_index(); i < own_weights.count; i += block_size())
            in_job(job.state.weights, own_weights.first + i) =
                at<Quad>(plan.weights)[own_weights.first + i];
        for_rule_state([](const Quad &ours, Quad &jobs) { jobs = ours; });
    }

    __device__ void send_scores(const Quad *tile) const
    {
        score_tile<N>(
            plan, tile, at<Quad>(plan.weights), slice.quads, groups,
            [&](int part, int row, int group, const Scores &scores) {
                if constexpr (Team::swaps)
                    if (by_columns())
                        return team.send(
                            row >> plan.owned_bits,
                            inbox_index(plan, block_index() * plan.tiled.score_parts + part, row) *
                                    groups +
                                group,
                            scores);
                at<Scores>(plan.tiled.parts)[(part * plan.tile_rows + row) * groups + group] =
                    scores;
            });
    }

    /* Leaves the slopes of the whole tile in every member. */
    __device__ void find_slopes(const Quad *tile)
    {
        Scores *slopes = at<Scores>(plan.tiled.slopes);
        if constexpr (Team::swaps) {
            if (by_columns()) {
                const int parts = plan.members * plan.tiled.score_parts;
                const Scores *inbox =
                    team.template await_inbox<Scores>(parts * own_rows.count * groups);
                slopes_of_own_rows(tile, inbox, parts, groups << plan.owned_bits,
                                   [&](int index, const Scores &slope, int lane, int lanes) {
                                       team.publish(slopes, index, slope, lane, lanes);
                                   });
                return team.await_published(slopes, plan.tile_rows * groups);
            }
        }
        Team::sync_block();
        slopes_of_own_rows(tile, at<Scores>(plan.tiled.parts), plan.tiled.score_parts,
                           plan.tile_rows * groups,
                           [&](int index, const Scores &slope, int lane, int) {
                               if (lane == 0)
                                   slopes[index] = slope;
                           });
        Team::sync_block();
    }

    /* Lanes that share a row divide the parts of its one output, or else the groups of a bundle. */
    template <typename Emit>
    __device__ void slopes_of_own_rows(const Quad *tile, const Scores *parts, int part_count,
                                       int stride, Emit emit) const
    {
        const int bits = plan.tiled.slope_bits, lanes = 1 << bits;
        const auto tail_at = [&](int i) {
            return tail_of(tile + (own_rows.first + i) * plan.tiled.pitch + slice.copied - 1);
        };
        if constexpr (N == 1) {
            for_each_sum(parts, part_count, stride, own_rows.count, bits,
                         [&](int i, const Scores &z, int lane) {
                             const float slope = lone_slope(job.problem, z.at[0], tail_at(i));
                             emit(own_rows.first + i, Scores{{slope}}, lane, lanes);
                         });
        } else {
            const int lane = thread_index() & (lanes - 1), each = bundle_groups(job.problem);
            const int bundles = own_rows.count * bundles_per_row(job.problem);
            for (int thread = thread_index(); (thread & -WARP) >> bits < bundles;
                 thread += block_size()) {
                const int i = thread >> bits, own_groups = i < bundles ? each : 0;
                Quad *scores = at<Quad>(plan.tiled.scores) + i * each;
                for (int group = lane; group < own_groups; group += lanes)
                    scores[group] = sum_parts(parts + i * each + group, 0, 1, part_count, stride);
                const Tail tail = own_groups ? tail_at(i / bundles_per_row(job.problem)) : Tail{};
                bundle_slopes(job.problem, scores, own_groups, tail, lane, lanes,
                              [&](int group, const Quad &slopes) {
                                  emit(own_rows.first * groups + i * each + group, slopes, 0, 1);
                              });
            }
        }
    }

    /* Returns the new value of the `i`-th quad that this member owns. */
    __device__ Quad step_quad(const mbopt_step &step, int i, const Quad &sum) const
    {
        const int index = own_weights.first + i;
        const int output = N == 1 ? 0 : index / slice.quads;
        return update_quad(job, at<mbopt_tuning>(plan.tiled.tunings)[output], step,
                           slice.first + index - output * slice.quads,
                           at<Quad>(plan.weights)[index], sum, at<Quad>(plan.tiled.velocity) + i,
                           at<Quad>(plan.tiled.squares) + i);
    }

    __device__ void update(const mbopt_step step)
    {
        Quad *weights = at<Quad>(plan.weights);
        const auto for_each_gradient = [&](auto visit) {
            for_each_sum(at<Quad>(plan.tiled.gradients), plan.tiled.gradient_sets, size, size,
                         plan.tiled.fold_bits, [&](int i, const Quad &sum, int lane) {
                             if (lane == 0)
                                 visit(i, sum);
                         });
        };
        if (N > 1 || plan.tiled.gradient_sets > 1) // else each thread reads only what it wrote
            Team::sync_block();
        if constexpr (Team::swaps) {
            if (by_rows()) {
                for_each_gradient([&](int i, const Quad &sum) {
                    team.send(i >> plan.owned_bits, inbox_index(plan, block_index(), i), sum);
                });
                const Quad *inbox =
                    team.template await_inbox<Quad>(plan.members * own_weights.count);
                for_each_sum(inbox, plan.members, 1 << plan.owned_bits, own_weights.count,
                             plan.owner_bits, [&](int i, const Quad &sum, int lane) {
                                 if (lane == 0)
                                     team.publish(weights, own_weights.first + i,
                                                  step_quad(step, i, sum), 0, 1);
                             });
                return team.await_published(weights, size);
            }
        }
        for_each_gradient([&](int i, const Quad &sum) { weights[i] = step_quad(step, i, sum); });
    }

    const Job &job;
    const FusedPlan &plan;
    char *const shared, *const spill;
    Team team;
    const Slice slice;
    const int groups;
    const int size; // quads of weights that this member holds: [groups * N][slice.quads]
    const Range own_weights, own_rows;
    const GradientShare share;
};

/* Takes a whole chunk of steps in one launch, for any shape, with the weights and the rule's state
 * in shared memory where they fit.
 * Split: see plan.h. Within a block, each phase of a tile has its own split, in products.cuh.
 * Bytes: reads each row of each batch once, for both its scores and its gradient, and 4 bytes for
 *        its index. A grid also moves one gradient per block and step through L2.
 * Bound: by the latency of three block barriers a tile, and of a swap, at small batches; by
 *        bandwidth at large ones, or by shared memory when there are many outputs.
 * Order: the plan fixes every sum and there are no atomics, so a rerun gives the same bits. */
template <typename Team, int N, bool ON_CHIP>
__global__ void __launch_bounds__(max_threads(ON_CHIP, N), 1)
    fused_kernel(const __grid_constant__ FusedArguments arguments)
{
    extern __shared__ Quad shared_memory[];
    Member<Team, N, ON_CHIP>(arguments, reinterpret_cast<char *>(shared_memory))
        .run(arguments.steps);
}

template <typename Team, bool ON_CHIP>
FusedKernel kernel_for(int outputs)
{
    return outputs == 1 ? fused_kernel<Team, 1, ON_CHIP>
                        : fused_kernel<Team, OUTPUT_GROUP, ON_CHIP>;
}

} // namespace mbopt::tiled
