/* The scalar losses and rules, applied as both engines need them: four floats at a time, by a
 * group of lanes. */
#pragma once

#include "engine.h"
#include "kernels/indices.cuh"
#include "math/loss.h"

namespace mbopt {

/* The same floats as a float4, in a form that unrolled loops can index. */
template <int N>
struct alignas(4 * N) Floats {
    float at[N];

    __device__ Floats &operator+=(const Floats &other)
    {
#pragma unroll
        for (int i = 0; i < N; i++)
            at[i] += other.at[i];
        return *this;
    }
};
using Quad = Floats<4>;

/* The last two floats of a row. */
struct alignas(8) Tail {
    float weight; // only if the problem is weighted
    float target;

    template <typename T>
    __device__ T weigh(const Problem &problem, T value) const
    {
        return problem.weighted ? weight * value : value;
    }
};

__device__ inline Tail tail_of(const Quad *last)
{
    return reinterpret_cast<const Tail *>(last)[1];
}

__device__ inline Tail tail_of(const Problem &problem, const float *rows, int64_t row)
{
    return tail_of(reinterpret_cast<const Quad *>(rows + (row + 1) * problem.width) - 1);
}

/* Combines values across each aligned group of `lanes` lanes, a power of two, and gives every lane
 * the result. The whole warp must call it. */
template <int N, typename Combine>
__device__ void across_lanes(float (&values)[N], int lanes, Combine combine)
{
#pragma unroll
    for (int distance = 1; distance < WARP; distance *= 2) {
        if (distance >= lanes)
            break;
#pragma unroll
        for (int i = 0; i < N; i++)
            values[i] = combine(values[i], __shfl_xor_sync(~0u, values[i], distance));
    }
}

template <int N>
__device__ void sum_across_lanes(float (&values)[N], int lanes)
{
    across_lanes(values, lanes, [](float a, float b) { return a + b; });
}

__device__ inline float output_slope(const Problem &problem, float z, float target, int output,
                                     int outputs)
{
    const float y = mbopt_output_target(problem.loss, target, output, outputs);
    return mbopt_loss_slope(problem.loss, z, y, problem.delta);
}

__device__ inline float lone_slope(const Problem &problem, float z, Tail tail)
{
    return tail.weigh(problem, output_slope(problem, z, tail.target, 0, 1));
}

/* The slopes of one bundle of a row's scores: calls emit(group, slopes) for each group of it.
 * `lanes` lanes share the bundle, and each reads only the groups of `scores` that it emits. The
 * whole warp must call it; lanes that have no bundle pass 0 for `groups`. */
template <typename Emit>
__device__ void bundle_slopes(const Problem &problem, const Quad *scores, int groups, Tail tail,
                              int lane, int lanes, Emit emit)
{
    const auto for_own_scores = [&](auto visit) {
        for (int group = lane; group < groups; group += lanes) {
            const Quad z = scores[group];
#pragma unroll
            for (int i = 0; i < OUTPUT_GROUP; i++)
                if (group * OUTPUT_GROUP + i < problem.outputs)
                    visit(z.at[i]);
        }
    };
    const bool softmax = mbopt_loss_is_softmax(problem.loss, problem.outputs);
    float top[1] = {-INFINITY}, total[1] = {0.0f};
    if (softmax) {
        for_own_scores([&](float z) { top[0] = fmaxf(top[0], z); });
        across_lanes(top, lanes, [](float a, float b) { return fmaxf(a, b); });
        for_own_scores([&](float z) { total[0] += mbopt_bounded_exp(z - top[0]); });
        sum_across_lanes(total, lanes);
    }
    for (int group = lane; group < groups; group += lanes) {
        Quad slopes = scores[group];
#pragma unroll
        for (int i = 0; i < OUTPUT_GROUP; i++) {
            const int output = problem.outputs == 1 ? 0 : group * OUTPUT_GROUP + i;
            const float z = slopes.at[i];
            const float slope =
                softmax ? mbopt_softmax_slope(mbopt_bounded_exp(z - top[0]), total[0], tail.target,
                                              output)
                        : output_slope(problem, z, tail.target, output, problem.outputs);
            slopes.at[i] = output < problem.outputs ? tail.weigh(problem, slope) : 0.0f;
        }
        emit(group, slopes);
    }
}

template <mbopt_optimizer KIND>
__device__ Quad update_as(const mbopt_rule &rule, mbopt_tuning tuning, const mbopt_step &step,
                          int penalised, Quad w, const Quad &sum, Quad *velocity, Quad *squares)
{
    Quad v = mbopt_rule_has_velocity(KIND) ? *velocity : Quad{};
    Quad r = mbopt_rule_has_squares(KIND) ? *squares : Quad{};
#pragma unroll
    for (int i = 0; i < 4; i++) // past the intercept lies the tail, whose sums mean nothing
        w.at[i] = mbopt_rule_move(KIND, &rule, tuning, &step, i < penalised, w.at[i],
                                  i <= penalised ? sum.at[i] : 0.0f, &v.at[i], &r.at[i]);
    if (rule.l1 != 0.0f) { // as mbopt_rule_apply(), but with one branch for all four
#pragma unroll
        for (int i = 0; i < 4; i++)
            w.at[i] =
                mbopt_rule_shrink(KIND, &rule, tuning, &step, i < penalised, w.at[i], r.at[i]);
    }
    if (mbopt_rule_has_velocity(KIND))
        *velocity = v;
    if (mbopt_rule_has_squares(KIND))
        *squares = r;
    return w;
}

/* Steps the four weights at `quad` of a row, and returns them. Only the state that the rule keeps
 * is touched. */
__device__ inline Quad update_quad(const Job &job, mbopt_tuning tuning, const mbopt_step &step,
                                   int quad, Quad w, const Quad &sum, Quad *velocity, Quad *squares)
{
    const int penalised = static_cast<int>(static_cast<unsigned>(job.problem.features) - 4u * quad);
    switch (job.rule.kind) {
#define CASE(id, ...)                                                                              \
    case MBOPT_OPTIMIZER_##id:                                                                     \
        return update_as<MBOPT_OPTIMIZER_##id>(job.rule, tuning, step, penalised, w, sum,          \
                                               velocity, squares);
        MBOPT_RULES(CASE)
#undef CASE
    default:
        return w;
    }
}

} // namespace mbopt
