/* The update rules, on scalars. */
#pragma once

#include <math.h>

#include "math/inline.h"
#include "mbopt.h"

/* X(enum suffix, name, keeps a velocity v, keeps squares r, default beta2, default place of eps) */
#define MBOPT_RULES(X)                                                                             \
    X(SGD, "sgd", false, false, 0.0, OUTSIDE)                                                      \
    X(MOMENTUM, "momentum", true, false, 0.0, OUTSIDE)                                             \
    X(MOMENTUM_EMA, "momentum-ema", true, false, 0.0, OUTSIDE)                                     \
    X(NESTEROV, "nesterov", true, false, 0.0, OUTSIDE)                                             \
    X(ADAGRAD, "adagrad", false, true, 0.0, OUTSIDE)                                               \
    X(RMSPROP, "rmsprop", false, true, 0.9, INSIDE)                                                \
    X(ADAM, "adam", true, true, 0.999, OUTSIDE)                                                    \
    X(ADAMW, "adamw", true, true, 0.999, OUTSIDE)                                                  \
    X(SVRG, "svrg", true, false, 0.0, OUTSIDE)

MBOPT_INLINE bool mbopt_rule_has_velocity(mbopt_optimizer kind)
{
#define MBOPT_BIT(id, name, velocity, ...) | (unsigned)(velocity) << MBOPT_OPTIMIZER_##id
    return (0 MBOPT_RULES(MBOPT_BIT)) >> kind & 1;
#undef MBOPT_BIT
}

MBOPT_INLINE bool mbopt_rule_has_squares(mbopt_optimizer kind)
{
#define MBOPT_BIT(id, name, velocity, squares, ...) | (unsigned)(squares) << MBOPT_OPTIMIZER_##id
    return (0 MBOPT_RULES(MBOPT_BIT)) >> kind & 1;
#undef MBOPT_BIT
}

/* Whether beta1 means anything: svrg's v is only the full gradient at its snapshot. */
MBOPT_INLINE bool mbopt_rule_has_momentum(mbopt_optimizer kind)
{
    return mbopt_rule_has_velocity(kind) && kind != MBOPT_OPTIMIZER_SVRG;
}

/* The settings in which runs that share their batches may differ. */
typedef struct __attribute__((aligned(8))) {
    float lr, l2;
} mbopt_tuning;

/* The other settings that hold for a whole run. */
typedef struct {
    mbopt_optimizer kind;
    float beta1, beta2;
    float rest1, rest2; /* 1 - beta, taken in float64: 1 - 0.999f is off in its fifth digit */
    float eps_inside, eps_outside; /* one of the two is 0 */
    float weight_decay, l1;
} mbopt_rule;

/* The numbers that change from step to step. */
typedef struct __attribute__((aligned(16))) {
    float rate_factor;      /* from the schedule and the warm-up */
    float debias1, debias2; /* 1 / (1 - beta^(k+1)), or 1 where the rule has no such term */
    float per_row;          /* 1 / the rows in this batch */
} mbopt_step;

MBOPT_INLINE float mbopt_rule_root(const mbopt_rule *rule, float r)
{
    return sqrtf(r + rule->eps_inside) + rule->eps_outside;
}

/* Moves w towards 0 by `amount`, and stops there. */
MBOPT_INLINE float mbopt_shrink(float w, float amount)
{
    const float capped = w < amount ? w : amount;
    return w - (capped > -amount ? capped : -amount);
}

/* The first half of mbopt_rule_apply(): all but l1. */
MBOPT_INLINE float mbopt_rule_move(mbopt_optimizer kind, const mbopt_rule *rule,
                                   mbopt_tuning tuning, const mbopt_step *step, bool penalised,
                                   float w, float sum, float *v, float *r)
{
    const float a = tuning.lr * step->rate_factor;
    const float g = sum * step->per_row + (penalised ? tuning.l2 : 0.0f) * w;
    switch (kind) {
    case MBOPT_OPTIMIZER_MOMENTUM: /* the rate is inside v, unlike PyTorch's under a schedule */
        *v = rule->beta1 * *v - a * g;
        return w + *v;
    case MBOPT_OPTIMIZER_MOMENTUM_EMA:
        *v = rule->beta1 * *v + rule->rest1 * g;
        return w - a * *v;
    case MBOPT_OPTIMIZER_NESTEROV:
        *v = rule->beta1 * *v - a * g;
        return w + (rule->beta1 * *v - a * g);
    case MBOPT_OPTIMIZER_ADAGRAD:
        *r += g * g;
        return w - a * g / mbopt_rule_root(rule, *r);
    case MBOPT_OPTIMIZER_RMSPROP:
        *r = rule->beta2 * *r + rule->rest2 * g * g;
        return w - a * g / mbopt_rule_root(rule, *r);
    case MBOPT_OPTIMIZER_ADAMW:
        w -= a * (penalised ? rule->weight_decay : 0.0f) * w;
        __attribute__((fallthrough));
    case MBOPT_OPTIMIZER_ADAM:
        *v = rule->beta1 * *v + rule->rest1 * g;
        *r = rule->beta2 * *r + rule->rest2 * g * g;
        return w - a * step->debias1 * *v / mbopt_rule_root(rule, *r * step->debias2);
    case MBOPT_OPTIMIZER_SVRG: /* `sum` is of the slopes less their anchors; see train/backend.h */
        return w - a * (g + *v);
    case MBOPT_OPTIMIZER_AUTO:
    case MBOPT_OPTIMIZER_SGD:
        break;
    }
    return w - a * g;
}

/* The second half. A steady gradient g would move the weight by `rate` times g a step, so this
 * balances it just where |g| = l1, and every rule has the same optimum. */
MBOPT_INLINE float mbopt_rule_shrink(mbopt_optimizer kind, const mbopt_rule *rule,
                                     mbopt_tuning tuning, const mbopt_step *step, bool penalised,
                                     float w, float r)
{
    float rate = tuning.lr * step->rate_factor;
    if (kind == MBOPT_OPTIMIZER_MOMENTUM || kind == MBOPT_OPTIMIZER_NESTEROV)
        rate /= rule->rest1;
    else if (mbopt_rule_has_squares(kind))
        rate /= mbopt_rule_root(rule, r * step->debias2);
    return mbopt_shrink(w, penalised ? rate * rule->l1 : 0.0f);
}

/* Returns the new weight, given the sum over the batch of its loss gradient. `kind` is rule->kind,
 * passed apart so that a loop can fix it at compile time. The intercept is not `penalised`. */
MBOPT_INLINE float mbopt_rule_apply(mbopt_optimizer kind, const mbopt_rule *rule,
                                    mbopt_tuning tuning, const mbopt_step *step, bool penalised,
                                    float w, float sum, float *v, float *r)
{
    w = mbopt_rule_move(kind, rule, tuning, step, penalised, w, sum, v, r);
    if (rule->l1 == 0.0f)
        return w;
    return mbopt_rule_shrink(kind, rule, tuning, step, penalised, w,
                             mbopt_rule_has_squares(kind) ? *r : 0.0f);
}

/* For a loop that is built twice, so that runs without l1 pay nothing for it. */
MBOPT_INLINE mbopt_rule mbopt_rule_that(bool shrinks, mbopt_rule rule)
{
    rule.l1 = shrinks ? rule.l1 : 0.0f;
    return rule;
}
