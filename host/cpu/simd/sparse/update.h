/* The update rules on adjacent lines. */
#pragma once

#include "cpu/simd/sparse/products.h"

/* Lines `first` to `end` - 1 of a table with no gaps, and the sums of their gradients. */
typedef struct {
    mbopt_lines table;
    float *sums;
    int64_t first, end;
    const mbopt_mark *marks; /* only for lazy steps */
} line_range;

MBOPT_INLINE void update_weight(mbopt_optimizer kind, bool lazy, const mbopt_rule *rule,
                                mbopt_tuning tuning, const mbopt_step *step,
                                const line_range *range, int64_t line, int64_t i)
{
    const mbopt_lines *table = &range->table;
    float *v = table->velocity + i, *r = table->squares + i;
    const float w = table->weights[i], sum = range->sums[i];
    table->weights[i] = lazy ? mbopt_rule_apply_lazily(kind, *rule, tuning, step,
                                                       range->marks[line].rarity, w, sum, v, r)
                             : mbopt_rule_apply(kind, rule, tuning, step, true, w, sum, v, r);
    range->sums[i] = 0.0f;
}

MBOPT_INLINE void update_lines_as(mbopt_optimizer kind, bool lazy, const mbopt_sparse_model *model,
                                  mbopt_rule rule, mbopt_step step, line_range range)
{
    const int pitch = model->pitch;
    const float *rates = model->rates, *penalties = model->penalties;
    if (pitch == 1) {
        const mbopt_tuning tuning = {rates[0], penalties[0]};
#pragma omp simd
        for (int64_t j = range.first; j < range.end; j++)
            update_weight(kind, lazy, &rule, tuning, &step, &range, j, j);
        return;
    }
#define ACROSS(lanes)                                                                              \
    for (int64_t j = range.first; j < range.end; j++)                                              \
        for (int k = 0; k < pitch; k += (lanes))                                                   \
            _Pragma("omp simd") for (int i = 0; i < (lanes); i++)                                  \
                update_weight(kind, lazy, &rule, (mbopt_tuning){rates[k + i], penalties[k + i]},   \
                              &step, &range, j, j *pitch + k + i);
    if (model->lanes == 4 || LANES == 4)
        ACROSS(4)
    else
        ACROSS(LANES)
#undef ACROSS
}

/* Steps those lines, and clears their sums. */
static void update_lines(const mbopt_sparse_model *model, const mbopt_rule *rule, mbopt_step step,
                         line_range range)
{
    switch (rule->kind) {
#define CASE(id, name, velocity, squares, ...)                                                     \
    case MBOPT_OPTIMIZER_##id:                                                                     \
        if ((squares) && range.marks)                                                              \
            update_lines_as(MBOPT_OPTIMIZER_##id, true, model, *rule, step, range);                \
        else                                                                                       \
            update_lines_as(MBOPT_OPTIMIZER_##id, false, model, *rule, step, range);               \
        break;
        MBOPT_RULES(CASE)
#undef CASE
    default:
        break;
    }
}

/* The same for the intercept, and the weights that go with offsets. */
MBOPT_INLINE void update_extras(mbopt_optimizer kind, int pitch, int extra_count,
                                const mbopt_sparse_model *model, const mbopt_rule *rule,
                                const mbopt_step *step, const mbopt_sparse_scratch *scratch)
{
    const mbopt_lines *extras = &scratch->extras;
    for (int extra = 0; extra < extra_count; extra++)
        for (int k = 0, i = extra * pitch; k < pitch; k++, i++) {
            const mbopt_tuning tuning = {model->rates[k], model->penalties[k]};
            extras->weights[i] = mbopt_rule_apply(
                kind, rule, tuning, step, extra != MBOPT_INTERCEPT, extras->weights[i],
                (float)scratch->extra_sums[i], extras->velocity + i, extras->squares + i);
            scratch->extra_sums[i] = 0.0;
        }
}
