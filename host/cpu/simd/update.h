/* The update rules, a vector of weights at a time. */
#pragma once

#include "cpu/simd/tile.h"

/* Part of one output's weights, and the sums of their gradients over a batch. */
typedef struct {
    int output;
    int64_t begin, end;
    const float *sums; /* the output's, from column 0 */
} stretch;

/* One output's step, in a copy that the stores to its weights cannot be thought to change. */
typedef struct {
    mbopt_rule rule;
    mbopt_tuning tuning;
    mbopt_step step;
    int64_t features;
    float *weights, *velocity, *squares;
} output_step;

MBOPT_INLINE output_step output_step_of(bool shrinks, const mbopt_cpu_model *model,
                                        const mbopt_rule *rule, mbopt_step step, int output)
{
    const int64_t row = output * model->width;
    return (output_step){mbopt_rule_that(shrinks, *rule),
                         model->tunings[output],
                         step,
                         model->problem.rows.features,
                         model->weights + row,
                         model->velocity + row,
                         model->squares + row};
}

/* Steps the vector at column j, whose first `penalised_lanes` are features. */
MBOPT_INLINE void step_vector(mbopt_optimizer kind, const output_step *own, int64_t j,
                              int penalised_lanes, const float *restrict sums)
{
    float *restrict w = own->weights + j;
    float *restrict v = own->velocity + j, *restrict r = own->squares + j;
#pragma omp simd
    for (int i = 0; i < LANES; i++)
        w[i] = mbopt_rule_apply(kind, &own->rule, own->tuning, &own->step, i < penalised_lanes,
                                w[i], sums[j + i], &v[i], &r[i]);
}

/* Calls function(kind, shrinks, ...) with those two as constants. */
#define RULE_CASE(id, ...)                                                                         \
    case MBOPT_OPTIMIZER_##id:                                                                     \
        if (rule->l1 == 0.0f)                                                                      \
            AS(MBOPT_OPTIMIZER_##id, false);                                                       \
        else                                                                                       \
            AS(MBOPT_OPTIMIZER_##id, true);                                                        \
        break;

MBOPT_INLINE void update_as(mbopt_optimizer kind, bool shrinks, const mbopt_cpu_model *model,
                            const mbopt_rule *rule, mbopt_step step, stretch part)
{
    const output_step own = output_step_of(shrinks, model, rule, step, part.output);
    for (int64_t j = part.begin; j < part.end; j += LANES)
        step_vector(kind, &own, j, (int)(own.features - j), part.sums);
}

MBOPT_INLINE void update(const mbopt_cpu_model *model, const mbopt_rule *rule, mbopt_step step,
                         stretch part)
{
    switch (rule->kind) {
#define AS(kind, shrinks) update_as(kind, shrinks, model, rule, step, part)
        MBOPT_RULES(RULE_CASE)
#undef AS
    case MBOPT_OPTIMIZER_AUTO:
        break;
    }
}
