/* What becomes of a weight while its feature is in no batch, in forms that cost nothing per step.
 * train/upkeep.h says which of them a run uses. */
#pragma once

#include "math/batch.h"
#include "math/schedule.h"

/* ---- A scale factor: plain SG holds each weight as scale * u, and the penalty moves only that
 * ---- */

MBOPT_INLINE double mbopt_scale_after(double scale, mbopt_tuning tuning, const mbopt_step *step)
{
    return scale * (1.0 - (double)(tuning.lr * step->rate_factor) * tuning.l2);
}

/* Otherwise it must be folded into every u, and start again at 1, before the step adds to them. */
MBOPT_INLINE bool mbopt_scale_is_safe(double scale)
{
    return fabs(scale) > 1e-12 && fabs(scale) < 1e6;
}

/* ---- Drift: steps without a loss gradient are linear in a weight w and its one state s ---- */

/* w += ww w + ws s, and s = sw w + ss s; then w shrinks. Leaving the 1 out of `ww` keeps the digits
 * of a slight penalty. Shrinking last is exact for plain SG, and for other rules keeps the optimum.
 */
typedef struct {
    float ww, ws, sw, ss, shrink;
} mbopt_drift;

typedef struct {
    double ww, ws, sw, ss, shrink;
} mbopt_long_drift;

MBOPT_INLINE mbopt_drift mbopt_drift_round(mbopt_long_drift drift)
{
    const mbopt_drift rounded = {(float)drift.ww, (float)drift.ws, (float)drift.sw, (float)drift.ss,
                                 (float)drift.shrink};
    return rounded;
}

MBOPT_INLINE float mbopt_drift_apply(const mbopt_drift *drift, float w, float *s)
{
    const float moved = w + (drift->ww * w + drift->ws * *s);
    *s = drift->sw * w + drift->ss * *s;
    return mbopt_shrink(moved, drift->shrink);
}

/* mbopt_rule_apply() with a sum of 0. The state is v or, for an adaptive rule with no penalty, r.
 */
MBOPT_INLINE mbopt_long_drift mbopt_drift_of_step(const mbopt_rule *rule, mbopt_tuning tuning,
                                                  float rate_factor)
{
    const double a = tuning.lr * rate_factor, l2 = tuning.l2, beta = rule->beta1;
    mbopt_long_drift drift = {-a * l2, 0.0, 0.0, 1.0, a * rule->l1};
    if (rule->kind == MBOPT_OPTIMIZER_RMSPROP) {
        drift.ss = rule->beta2;
    } else if (rule->kind == MBOPT_OPTIMIZER_SVRG) {
        drift.ws = -a;
    } else if (rule->kind == MBOPT_OPTIMIZER_MOMENTUM_EMA) {
        drift.sw = rule->rest1 * l2;
        drift.ss = beta;
        drift.ww = -a * drift.sw;
        drift.ws = -a * beta;
    } else if (rule->kind == MBOPT_OPTIMIZER_MOMENTUM || rule->kind == MBOPT_OPTIMIZER_NESTEROV) {
        const bool looks_ahead = rule->kind == MBOPT_OPTIMIZER_NESTEROV;
        drift.sw = -a * l2;
        drift.ss = beta;
        drift.ww = looks_ahead ? (1.0 + beta) * drift.sw : drift.sw;
        drift.ws = looks_ahead ? beta * beta : beta;
        drift.shrink /= rule->rest1;
    }
    return drift;
}

MBOPT_INLINE mbopt_long_drift mbopt_drift_join(mbopt_long_drift first, mbopt_long_drift then)
{
    const mbopt_long_drift both = {
        first.ww + then.ww + then.ww * first.ww + then.ws * first.sw,
        (1.0 + then.ww) * first.ws + then.ws * first.ss,
        then.sw * (1.0 + first.ww) + then.ss * first.sw,
        then.sw * first.ws + then.ss * first.ss,
        fmax(1.0 + then.ww, 0.0) * first.shrink + then.shrink,
    };
    return both;
}

/* A schedule makes every step's drift different, so they are tabled for a *window* of 2^levels
 * steps, which starts at a multiple of that. At its end every feature is brought up to date.
 *
 * The table is [levels][2^levels]. Level l cuts the window into pairs of *runs* of 2^l steps, and
 * holds the drift from each step of a left run to the pair's middle, and from there to each step of
 * the right run. Any two steps share a middle, so two drifts lead from one to the other.
 * This fills one run of one level, given the rate factor of each step in the window. */
MBOPT_INLINE void mbopt_drift_fill_run(mbopt_drift *drifts, int levels, int level, int run,
                                       const mbopt_rule *rule, mbopt_tuning tuning,
                                       const float *rate_factors)
{
    const int length = 1 << level;
    const bool right = run % 2;
    mbopt_long_drift sum = {0.0, 0.0, 0.0, 1.0, 0.0};
    for (int i = 0; i < length; i++) {
        const int step = run * length + (right ? i : length - 1 - i);
        const mbopt_long_drift own = mbopt_drift_of_step(rule, tuning, rate_factors[step]);
        const mbopt_long_drift next =
            right ? mbopt_drift_join(sum, own) : mbopt_drift_join(own, sum);
        drifts[(level << levels) + step] = mbopt_drift_round(right ? sum : next);
        sum = next;
    }
}

/* The two drifts from the start of step `from` of the window to the start of its later step `to`.
 * To reach the window's end, go to its last step, and take that step with a sum of 0. */
MBOPT_INLINE void mbopt_drift_pair(const mbopt_drift *drifts, int levels, int from, int to,
                                   mbopt_drift *first, mbopt_drift *then)
{
#ifdef __CUDA_ARCH__
    const int level = 31 - __clz(from ^ to);
#else
    const int level = 31 - __builtin_clz(from ^ to);
#endif
    *first = drifts[(level << levels) + from];
    *then = drifts[(level << levels) + to];
}

MBOPT_INLINE float mbopt_drift_between(const mbopt_drift *drifts, int levels, int from, int to,
                                       float w, float *s)
{
    mbopt_drift first, then;
    mbopt_drift_pair(drifts, levels, from, to, &first, &then);
    return mbopt_drift_apply(&then, mbopt_drift_apply(&first, w, s), s);
}

/* ---- Offsets: under a scale factor or drift, they need no work per feature either ----
 *
 * Each weight is held as u + offset * lift, where u sees only the rows' entries. Two more weights
 * are stepped beside the intercept, with the penalty: the lift, and the sum of offset * weight.
 * `overlap` is the dot product of a row's entries with the offsets. */

enum { MBOPT_INTERCEPT, MBOPT_LIFT, MBOPT_OFFSET_SCORE, MBOPT_EXTRA_WEIGHTS };

/* What that weight is multiplied by in the row's score. */
MBOPT_INLINE float mbopt_extra_in_score(int extra, bool intercept, float overlap)
{
    return extra == MBOPT_INTERCEPT ? (float)intercept : extra == MBOPT_LIFT ? overlap : -1.0f;
}

/* What the row's slope is multiplied by in that weight's gradient. */
MBOPT_INLINE float mbopt_extra_in_gradient(int extra, bool intercept, float overlap,
                                           float offset_squares)
{
    return extra == MBOPT_INTERCEPT ? (float)intercept
           : extra == MBOPT_LIFT    ? -1.0f
                                    : overlap - offset_squares;
}

/* ---- Lazy steps: nothing happens, and the penalty makes up for it when the feature is back ----
 */

/* mbopt_rule_apply() for a feature that is in one batch out of `rarity`. */
MBOPT_INLINE float mbopt_rule_apply_lazily(mbopt_optimizer kind, mbopt_rule rule,
                                           mbopt_tuning tuning, const mbopt_step *step,
                                           float rarity, float w, float sum, float *v, float *r)
{
    tuning.l2 *= rarity;
    rule.l1 *= rarity;
    if (kind == MBOPT_OPTIMIZER_ADAMW) { /* decay must not overshoot 0 */
        const float decay = rule.weight_decay * rarity,
                    most = 1.0f / (tuning.lr * step->rate_factor);
        rule.weight_decay = decay < most ? decay : most;
    }
    return mbopt_rule_apply(kind, &rule, tuning, step, true, w, sum, v, r);
}
