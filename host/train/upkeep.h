/* How steps on sparse rows look after the weights of features that a batch lacks. Every back end
 * chooses here, and does the arithmetic of math/absence.h. */
#pragma once

#include <string.h>

#include "math/absence.h"
#include "train/backend.h"

typedef enum {
    MBOPT_UPKEEP_EVERY,  /* every weight takes every step, as with dense rows */
    MBOPT_UPKEEP_SCALED, /* one scale factor takes the steps */
    MBOPT_UPKEEP_DRIFT,  /* a weight catches up when it is next needed */
    /* They are left alone, and any offsets are ignored: the intercept is held less the sum of
     * offset * weight, which gives the same scores. */
    MBOPT_UPKEEP_LAZY
} mbopt_upkeep;

MBOPT_INLINE double mbopt_entries_per_step(const mbopt_problem *problem,
                                           const mbopt_sampler *sampler)
{
    return (double)mbopt_all_entries(problem) / (double)mbopt_all_rows(problem) *
           (double)sampler->batch_size;
}

/* The cheapest upkeep that gives the dense result or, for a lazy method, the same optimum. */
static inline mbopt_upkeep mbopt_upkeep_for(const mbopt_problem *problem,
                                            const mbopt_cohort *cohort)
{
    const mbopt_rule *rule = &cohort->method.rule;
    const bool lazy = cohort->method.lazy, adapts = mbopt_rule_has_squares(rule->kind);
    bool penalised = rule->l1 > 0.0f, overshoots = false;
    for (int i = 0; i < cohort->tuning_count; i++) {
        penalised |= cohort->tunings[i].l2 > 0.0f;
        overshoots |= cohort->tunings[i].lr * cohort->tunings[i].l2 > 1.0f;
    }
    if (adapts && lazy)
        return MBOPT_UPKEEP_LAZY;
    if (mbopt_entries_per_step(problem, &cohort->method.sampler) >= (double)problem->rows.features)
        return MBOPT_UPKEEP_EVERY;
    if (adapts && (penalised || problem->offsets || mbopt_rule_has_velocity(rule->kind)))
        return MBOPT_UPKEEP_EVERY;
    if (adapts)
        return rule->kind == MBOPT_OPTIMIZER_ADAGRAD ? MBOPT_UPKEEP_LAZY : MBOPT_UPKEEP_DRIFT;
    if (rule->kind == MBOPT_OPTIMIZER_SVRG)
        return !problem->offsets && (rule->l1 == 0.0f || lazy) ? MBOPT_UPKEEP_DRIFT
                                                               : MBOPT_UPKEEP_EVERY;
    const bool plain = rule->kind == MBOPT_OPTIMIZER_SGD;
    if (rule->l1 == 0.0f)
        return plain ? MBOPT_UPKEEP_SCALED : MBOPT_UPKEEP_DRIFT;
    /* Shrinking is not linear, so it cannot be shared out between a weight and the lift. */
    return !problem->offsets && (lazy || (plain && !overshoots)) ? MBOPT_UPKEEP_DRIFT
                                                                 : MBOPT_UPKEEP_EVERY;
}

/* A window long enough that bringing every feature up to date adds little to its steps. */
MBOPT_INLINE int mbopt_drift_levels(const mbopt_problem *problem, const mbopt_sampler *sampler)
{
    enum { FEWEST = 4, MOST = 14 };
    const double entries = mbopt_entries_per_step(problem, sampler);
    int levels = FEWEST;
    while (levels < MOST && entries * (1 << levels) < 4.0 * (double)problem->rows.features)
        levels++;
    return levels;
}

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

/* In file order nothing is left to chance, so the batches that have each feature are counted. The
 * sign of an entry of `batches` marks it as counted for the batch at hand. */
static inline void mbopt_count_cyclic_batches(const mbopt_rows *rows, const mbopt_sampler *sampler,
                                              double *batches)
{
    memset(batches, 0, rows->features * sizeof *batches);
    for (int64_t step = 0; step < sampler->steps_per_pass; step++) {
        const mbopt_batch batch = mbopt_batch_at(sampler, step);
        const int32_t *first = rows->columns + rows->starts[batch.first];
        const int32_t *end = rows->columns + rows->starts[batch.first + batch.count];
        for (const int32_t *column = first; column < end; column++)
            batches[*column] = batches[*column] < 0.0 ? batches[*column] : -batches[*column] - 1.0;
        for (const int32_t *column = first; column < end; column++)
            batches[*column] = fabs(batches[*column]);
    }
}

/* Writes each feature's rarity for mbopt_rule_apply_lazily(): 1 over its chance to be in a batch.
 */
static inline void mbopt_find_rarities(const mbopt_problem *problem, const mbopt_sampler *sampler,
                                       double *rarities)
{
    enum { REMEMBERED = 1024 }; /* most features have one of a few small counts */
    double known[REMEMBERED] = {0};
    const double steps = (double)sampler->steps_per_pass;
    const int64_t last = mbopt_batch_at(sampler, sampler->steps_per_pass - 1).count;
    const bool cyclic = sampler->kind == MBOPT_SAMPLING_CYCLIC;
    if (cyclic)
        mbopt_count_cyclic_batches(&problem->rows, sampler, rarities);
    for (int64_t j = 0; j < problem->rows.features; j++) {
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
}
