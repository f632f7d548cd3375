/* The update rules, a vector of weights at a time. */
#pragma once

#include "cpu/simd/tile.h"

/* Part of one output's weights, and the sums of their gradients over a batch. */
typedef struct {
    int output;
    int64_t begin, end;
    const float *sums; /* the output's, from column 0 */
} stretch;

MBOPT_INLINE void update_as(mbopt_optimizer kind, bool shrinks, const mbopt_cpu_model *model,
                            const mbopt_rule *shared_rule, mbopt_step step, stretch part,
                            const tile *single_row)
{
    const mbopt_rule rule = mbopt_rule_that(shrinks, *shared_rule);
    const mbopt_tuning tuning = model->tunings[part.output];
    const int64_t row = part.output * model->width, features = model->problem.rows.features;
    float *restrict w = model->weights + row;
    float *restrict v = model->velocity + row, *restrict r = model->squares + row;
    const float *restrict sums = part.sums;
    for (int64_t j = part.begin, turn = row / LANES; j < part.end; j += LANES, turn++) {
        if (single_row)
            ask(single_row->coming[0], single_row->prefetch.gradient, turn);
        const int penalised_lanes = (int)(features - j);
#pragma omp simd
        for (int i = 0; i < LANES; i++)
            w[j + i] = mbopt_rule_apply(kind, &rule, tuning, &step, i < penalised_lanes, w[j + i],
                                        sums[j + i], &v[j + i], &r[j + i]);
    }
}

/* At batch size 1 this is the last phase of the tile `single_row`; otherwise that is NULL. */
MBOPT_INLINE void update(const mbopt_cpu_model *model, const mbopt_rule *rule, mbopt_step step,
                         stretch part, const tile *single_row)
{
    switch (rule->kind) {
#define CASE(id, ...)                                                                              \
    case MBOPT_OPTIMIZER_##id:                                                                     \
        if (rule->l1 == 0.0f)                                                                      \
            update_as(MBOPT_OPTIMIZER_##id, false, model, rule, step, part, single_row);           \
        else                                                                                       \
            update_as(MBOPT_OPTIMIZER_##id, true, model, rule, step, part, single_row);            \
        break;
        MBOPT_RULES(CASE)
#undef CASE
    case MBOPT_OPTIMIZER_AUTO:
        break;
    }
}
