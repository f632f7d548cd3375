/* Sums of what the threads that share a step have posted for each other. */
#pragma once

#include "cpu/kernels.h"
#include "cpu/simd/vector.h"

/* Adds up `count` floats, from `first`, of what two or more members posted. All get the same bits.
 */
MBOPT_INLINE void sum_posted(const mbopt_cpu_team *team, int turn, int64_t first, int64_t count,
                             float *sums)
{
    const float *so_far = team->scratch[0].posted[turn] + first;
    for (int member = 1; member < team->size; member++, so_far = sums) {
        const float *theirs = team->scratch[member].posted[turn] + first;
        for (int64_t j = 0; j < count; j += LANES)
            VEC(sums + j) = VEC(so_far + j) + VEC(theirs + j);
    }
}

/* Adds the other members' columns to the scores, which lie in runs of `count`, `step` apart. */
static void join_scores(const mbopt_cpu_team *team, int runs, int step, int count, float *scores)
{
    const int turn = mbopt_next_turn(team->arrivals, team->member);
    const int64_t padded = mbopt_round_up(count, LANES);
    for (int k = 0; k < runs; k++)
        for (int i = 0; i < count; i += LANES)
            VEC(team->scratch[team->member].posted[turn] + k * padded + i) =
                VEC(scores + k * step + i);
    mbopt_meet(team->arrivals, team->size, team->member);
    for (int k = 0; k < runs; k++)
        sum_posted(team, turn, k * padded, padded, scores + k * step);
}
