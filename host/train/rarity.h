/* How seldom each feature is in a batch, which lazy steps weigh its penalty by. */
#pragma once

#include <string.h>

#include "train/backend.h"

/* The chance that a random batch of `size` has one of `count` given rows. */
static inline double mbopt_batch_chance(const mbopt_sampler *sampler, int64_t size, int64_t count)
{
    const double rows = (double)sampler->rows;
    if (sampler->kind == MBOPT_SAMPLING_REPLACE)
        return -expm1((double)size * log1p(-(double)count / rows));
    double chance = 0.0;
    for (int64_t i = 0; i < mbopt_min(size, count) && chance < 1.0 - 1e-9; i++)
        chance += (1.0 - chance) * (double)mbopt_max(size, count) / (rows - (double)i);
    return chance;
}

/* Adds 1 for each feature that the problem's own rows of the batch have. The sign of an entry of
 * `batches` marks it as counted. */
static inline void mbopt_count_batch(const mbopt_problem *problem, mbopt_batch batch,
                                     double *batches)
{
    const mbopt_rows *rows = &problem->rows;
    batch = mbopt_own_stretch(problem, batch);
    const int32_t *first = rows->columns + rows->starts[batch.first];
    const int32_t *end = rows->columns + rows->starts[batch.first + batch.count];
    for (const int32_t *column = first; column < end; column++)
        batches[*column] = batches[*column] < 0.0 ? batches[*column] : -batches[*column] - 1.0;
    for (const int32_t *column = first; column < end; column++)
        batches[*column] = fabs(batches[*column]);
}

/* Batches that lie across two ranks or more are counted by all together, and left with the first.
 */
static inline void mbopt_count_shared_batches(const mbopt_problem *problem,
                                              const mbopt_sampler *sampler, double *batches)
{
    const mbopt_ranks *ranks = problem->ranks;
    const int64_t features = problem->rows.features;
    int64_t own =
        problem->first_row % sampler->batch_size ? problem->first_row / sampler->batch_size : -1;
    own = own < sampler->steps_per_pass ? own : -1;
    for (;;) {
        int64_t step = own;
        ranks->wire->reduce(ranks->link, MBOPT_MAX_INT64S, &step, 1);
        if (step < 0)
            break;
        own = own == step ? -1 : own;
        mbopt_count_batch(problem, mbopt_batch_at(sampler, step), batches);
        ranks->wire->reduce(ranks->link, MBOPT_MAX_DOUBLES, batches, features);
    }
    if (ranks->seat.self > 0)
        memset(batches, 0, features * sizeof *batches);
}

/* In file order nothing is left to chance, so the batches that have each feature are counted. */
static inline mbopt_status mbopt_count_cyclic_batches(const mbopt_problem *problem,
                                                      const mbopt_sampler *sampler, double *batches)
{
    mbopt_ranks *ranks = problem->ranks;
    const mbopt_status status = ranks ? ranks->agree(ranks, MBOPT_OK) : MBOPT_OK;
    if (status)
        return status;
    memset(batches, 0, problem->rows.features * sizeof *batches);
    if (ranks)
        mbopt_count_shared_batches(problem, sampler, batches);
    for (int64_t step = 0; step < sampler->steps_per_pass; step++) {
        const mbopt_batch batch = mbopt_batch_at(sampler, step);
        if (mbopt_own_stretch(problem, batch).count == batch.count)
            mbopt_count_batch(problem, batch, batches);
    }
    if (ranks)
        ranks->wire->reduce(ranks->link, MBOPT_ADD_DOUBLES, batches, problem->rows.features);
    return MBOPT_OK;
}

/* Writes each feature's rarity for mbopt_rule_apply_lazily(): 1 over its chance to be in a batch.
 */
static inline mbopt_status mbopt_find_rarities(const mbopt_problem *problem,
                                               const mbopt_sampler *sampler, double *rarities)
{
    enum { REMEMBERED = 1024 }; /* most features have one of a few small counts */
    double known[REMEMBERED] = {0};
    const double steps = (double)sampler->steps_per_pass;
    const int64_t last = mbopt_batch_at(sampler, sampler->steps_per_pass - 1).count;
    const bool cyclic = sampler->kind == MBOPT_SAMPLING_CYCLIC;
    const mbopt_status status =
        cyclic ? mbopt_count_cyclic_batches(problem, sampler, rarities) : MBOPT_OK;
    for (int64_t j = 0; !status && j < problem->rows.features; j++) {
        const int64_t count = problem->counts[j];
        double chance = cyclic ? rarities[j] / steps : count < REMEMBERED ? known[count] : 0.0;
        if (!cyclic && chance == 0.0 && count > 0) {
            chance = mbopt_batch_chance(sampler, sampler->batch_size, count);
            chance += (mbopt_batch_chance(sampler, last, count) - chance) / steps;
            if (count < REMEMBERED)
                known[count] = chance;
        }
        rarities[j] = chance > 0.0 ? 1.0 / chance : 1.0;
    }
    return status;
}
