/* How steps on sparse rows look after the weights of features that a batch lacks. Every back end
 * chooses here, and does the arithmetic of math/absence.h. */
#pragma once

#include "math/absence.h"
#include "train/rarity.h"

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
        return plain && !problem->ranks ? MBOPT_UPKEEP_SCALED : MBOPT_UPKEEP_DRIFT;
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
