#pragma once

#include "fused/kernels.h"
#include "fused/registers/ring.cuh"
#include "fused/sums.cuh"
#include "fused/teams.cuh"

namespace mbopt::registers {

/* Sums each of ROWS values over every ROWS adjacent lanes, and gives lane l the sum of value
 * l % ROWS. Each stage halves the values that a lane carries: ROWS - 1 shuffles in all. */
template <int ROWS>
__device__ float transpose_sums(float (&values)[ROWS])
{
#pragma unroll
    for (int half = ROWS / 2; half > 0; half /= 2) {
        const bool upper = thread_index() & half;
#pragma unroll
        for (int i = 0; i < half; i++) {
            const float kept = upper ? values[i + half] : values[i];
            const float given = upper ? values[i] : values[i + half];
            values[i] = kept + __shfl_xor_sync(~0u, given, half);
        }
    }
    return values[0];
}

/* One block's part in the steps. Its threads form sets of `row_lanes`. A set has ROWS rows of each
 * tile, and a thread has one quad of them, and that quad of the weights and of the gradient. */
template <typename Team, int ROWS>
class Member {
public:
    __device__ Member(const FusedArguments &arguments, char *shared_memory)
        : job(arguments.job), plan(arguments.plan), shared(shared_memory),
          team(plan, shared, arguments.exchange), row_lanes(plan.registers.row_lanes),
          row_quads(static_cast<int>(job.problem.width / 4)), set(thread_index() / row_lanes),
          quad(thread_index() % row_lanes), gradient_parts(block_size() / max(row_lanes, WARP)),
          own(Team::swaps ? owned_items(plan, row_quads) : Range{0, row_quads}),
          stepped(Team::swaps ? thread_index() >> plan.owner_bits : quad),
          tuning(job.tunings[team_index()])
    {
    }

    __device__ void run(int64_t steps)
    {
        Ring<ROWS> ring(job, plan, steps, at<Quad>(plan.ring), set, quad);
        load_state();
        Tile<ROWS> tile = ring.take();

#pragma unroll 1
        for (int number = 0; number < steps; number++) {
            Quad gradient = {};
#pragma unroll 1
            for (int left = plan.tiles;; tile = ring.take()) {
                add_gradient(tile, gradient);
                if (--left == 0)
                    break;
            }
            sum_over_sets(gradient, number % 2);
            if constexpr (Team::swaps)
                if (set == 0 && quad < row_quads)
                    team.send(quad >> plan.owned_bits, inbox_index(plan, block_index(), quad),
                              gradient);
            const mbopt_step step = tile.step;
            tile = ring.take(); // while the gradient is on its way
            update(step, gradient);
        }
        store_state();
        team.finish();
    }

private:
    template <typename T>
    __device__ T *at(const Place &place) const
    {
        return reinterpret_cast<T *>(shared + place.offset);
    }

    __device__ bool spans_warps() const
    {
        return Team::kind != MBOPT_TEAM_WARP && row_lanes > WARP;
    }

    /* In a team of one, every set steps its own copy of the weights, and gets the same bits. */
    __device__ void load_state()
    {
        if (quad < row_quads)
            weights = team_state(job, job.state.weights)[quad];
        if (stepped < own.count) {
            own_weights = team_state(job, job.state.weights)[own.first + stepped];
            velocity = team_state(job, job.state.velocity)[own.first + stepped];
            squares = team_state(job, job.state.squares)[own.first + stepped];
        }
        if (spans_warps()) // the parts of warps that a row does not have stay 0
            for (int i = thread_index(); i < 2 * plan.tile_rows * PARTS_PITCH; i += block_size())
                at<float>(plan.registers.score_parts)[i] = 0.0f;
        Team::sync_block();
    }

    __device__ void store_state() const
    {
        const bool first_copy =
            Team::swaps ? thread_index() == stepped << plan.owner_bits : set == 0;
        if (first_copy && stepped < own.count) {
            team_state(job, job.state.weights)[own.first + stepped] = own_weights;
            team_state(job, job.state.velocity)[own.first + stepped] = velocity;
            team_state(job, job.state.squares)[own.first + stepped] = squares;
        }
    }

    /* Completes the score and tail of row lane % ROWS from the other warps that hold the row.
     * Two buffers alternate, so one barrier a tile is enough. */
    __device__ void join_warps(float &score, Tail &tail)
    {
        parts_row = plan.tile_rows - parts_row;
        float *parts = at<float>(plan.registers.score_parts) +
                       (parts_row + set * ROWS + (thread_index() & (ROWS - 1))) * PARTS_PITCH;
        Tail *shared_tail = reinterpret_cast<Tail *>(parts + TAIL_SLOT);
        if (lane_index() < ROWS) {
            parts[quad / WARP] = score;
            if (quad >= row_lanes - WARP)
                *shared_tail = tail;
        }
        Team::sync_block();
        const Quad *by_fours = reinterpret_cast<const Quad *>(parts);
        Quad sum = by_fours[0];
        sum += by_fours[1];
        if (row_lanes > 8 * WARP) {
            sum += by_fours[2];
            sum += by_fours[3];
        }
        score = (sum.at[0] + sum.at[1]) + (sum.at[2] + sum.at[3]);
        tail = *shared_tail;
    }

    __device__ void add_gradient(const Tile<ROWS> &tile, Quad &gradient)
    {
        float sums[ROWS] = {};
#pragma unroll
        for (int i = 0; i < 4 * ROWS; i++)
            sums[i % ROWS] += weights.at[i / ROWS] * tile.x[i % ROWS].at[i / ROWS];
        float score = transpose_sums(sums);
        Tail tail = tile.tail;
#pragma unroll
        for (int distance = ROWS; distance < WARP; distance *= 2) {
            const float other = __shfl_xor_sync(~0u, score, distance); // cheaper than a branch
            score += distance < FEWEST_ROW_LANES || distance < row_lanes ? other : 0.0f;
        }
        if (spans_warps())
            join_warps(score, tail);
        const float own_slope = lone_slope(job.problem, score, tail);
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
            const float slope = ROWS == 1 ? own_slope : __shfl_sync(~0u, own_slope, i, ROWS);
#pragma unroll
            for (int j = 0; j < 4; j++)
                gradient.at[j] += slope * tile.x[i].at[j];
        }
    }

    __device__ void sum_within_warp(Quad &gradient) const
    {
#pragma unroll
        for (int distance = WARP / 2; distance >= FEWEST_ROW_LANES; distance /= 2) {
            if (distance < row_lanes)
                break;
#pragma unroll
            for (int j = 0; j < 4; j++)
                gradient.at[j] += __shfl_xor_sync(~0u, gradient.at[j], distance);
        }
    }

    /* Gives the block's whole gradient to every set or, if it is to be sent, to the first. */
    __device__ void sum_over_sets(Quad &gradient, int buffer) const
    {
        if (plan.tile_rows == ROWS)
            return;
        sum_within_warp(gradient);
        if (Team::kind == MBOPT_TEAM_WARP || gradient_parts == 1)
            return;
        const int sets_per_warp = row_lanes == 8 ? 4 : row_lanes == 16 ? 2 : 1;
        const int set_in_warp = set & (sets_per_warp - 1);
        Quad *parts =
            at<Quad>(plan.registers.gradients) + buffer * gradient_parts * row_lanes + quad;
        if (set_in_warp == 0)
            parts[(spans_warps() ? set : warp_index()) * row_lanes] = gradient;
        Team::sync_block();
        if (Team::swaps && set >= sets_per_warp)
            return;
        gradient = sum_parts(parts, set_in_warp, sets_per_warp, gradient_parts, row_lanes);
        sum_within_warp(gradient);
    }

    __device__ void update(const mbopt_step &step, const Quad &gradient)
    {
        if constexpr (Team::swaps) {
            Quad *published = at<Quad>(plan.weights);
            const Quad *inbox = team.template await_inbox<Quad>(plan.members * own.count);
            for_each_sum(inbox, plan.members, 1 << plan.owned_bits, own.count, plan.owner_bits,
                         [&](int, const Quad &sum, int lane) {
                             own_weights = update_quad(job, tuning, step, own.first + stepped,
                                                       own_weights, sum, &velocity, &squares);
                             team.publish(published, own.first + stepped, own_weights, lane,
                                          1 << plan.owner_bits);
                         });
            team.await_published(published, row_quads);
            if (quad < row_quads)
                weights = published[quad];
        } else {
            weights = own_weights =
                update_quad(job, tuning, step, quad, own_weights, gradient, &velocity, &squares);
        }
    }

    const Job &job;
    const FusedPlan &plan;
    char *const shared;
    Team team;
    const int row_lanes, row_quads, set, quad;
    const int gradient_parts; // left once each warp has summed its own sets
    const Range own;          // the quads that this member steps
    const int stepped;        // the one among them that this thread steps
    const mbopt_tuning tuning;
    Quad weights = {}, own_weights = {}, velocity = {}, squares = {};
    int parts_row = 0;
};

/* Takes a whole chunk of steps in one launch, for one output, with the weights, the gradient and
 * the rule's state in registers.
 * Split: by rows between members, then as Member says.
 * Bytes: reads each row of each batch once, for both its score and its gradient, and 4 bytes for
 *        its index. A grid also moves one gradient per block and step through L2.
 * Bound: at small batches by one chain of shuffles, at most one block barrier a tile and one a
 *        step, and the swap; at large ones by bandwidth.
 * Order: the plan fixes every sum and there are no atomics, so a rerun gives the same bits. */
template <typename Team, int ROWS>
__global__ void __launch_bounds__(MAX_FUSED_THREADS, 1)
    fused_kernel(const __grid_constant__ FusedArguments arguments)
{
    extern __shared__ Quad shared_memory[];
    Member<Team, ROWS>(arguments, reinterpret_cast<char *>(shared_memory)).run(arguments.steps);
}

template <typename Team>
FusedKernel kernel_for(int rows_each)
{
    return rows_each == ROWS_EACH[0]   ? fused_kernel<Team, ROWS_EACH[0]>
           : rows_each == ROWS_EACH[1] ? fused_kernel<Team, ROWS_EACH[1]>
                                       : fused_kernel<Team, ROWS_EACH[2]>;
}

} // namespace mbopt::registers
