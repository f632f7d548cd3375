/* The losses and their slopes, on scalars. */
#pragma once

#include <math.h>

#include "math/inline.h"
#include "mbopt.h"

/* X(enum suffix, name, classifies, bound on the second derivative).
 * The hinge has no such bound; its figure serves only to derive a rate. */
#define MBOPT_LOSSES(X)                                                                            \
    X(LOGISTIC, "logistic", true, 0.25)                                                            \
    X(HINGE, "hinge", true, 1.0)                                                                   \
    X(SQUARED_HINGE, "squared-hinge", true, 2.0)                                                   \
    X(SQUARED, "squared", false, 1.0)                                                              \
    X(HUBER, "huber", false, 1.0)

MBOPT_INLINE bool mbopt_loss_classifies(mbopt_loss loss)
{
#define MBOPT_BIT(id, name, classifies, curvature) | (unsigned)(classifies) << MBOPT_LOSS_##id
    return (0 MBOPT_LOSSES(MBOPT_BIT)) >> loss & 1;
#undef MBOPT_BIT
}

/* The `delta` of the functions below. The hinge's rounds off its corner over that width. */
MBOPT_INLINE float mbopt_loss_delta(const mbopt_options *options)
{
    return options->loss == MBOPT_LOSS_HUBER ? (float)options->delta : 0.0f;
}

/* Softmax couples the outputs of a row; every other loss is a sum over them. */
MBOPT_INLINE bool mbopt_loss_is_softmax(mbopt_loss loss, int outputs)
{
    return loss == MBOPT_LOSS_LOGISTIC && outputs > 1;
}

/* What one output should say for a row: the target of a regression, else +1 or -1. */
MBOPT_INLINE float mbopt_output_target(mbopt_loss loss, float target, int output, int outputs)
{
    if (!mbopt_loss_classifies(loss))
        return target;
    return target == (float)(outputs == 1 ? 1 : output) ? 1.0f : -1.0f;
}

/* exp, kept in the range where it neither overflows nor leaves its vector form's fast path. */
MBOPT_INLINE float mbopt_bounded_exp(float x)
{
    x = x < -80.0f ? -80.0f : x;
    return expf(x > 80.0f ? 80.0f : x);
}

/* The derivative of the loss at score z. */
MBOPT_INLINE float mbopt_loss_slope(mbopt_loss loss, float z, float y, float delta)
{
    const float shortfall = 1.0f - y * z, residual = z - y;
    switch (loss) {
    case MBOPT_LOSS_LOGISTIC:
        return -y / (1.0f + mbopt_bounded_exp(y * z));
    case MBOPT_LOSS_HINGE:
        return shortfall <= 0.0f ? 0.0f : shortfall < delta ? -y * shortfall / delta : -y;
    case MBOPT_LOSS_SQUARED_HINGE:
        return shortfall <= 0.0f ? 0.0f : -2.0f * y * shortfall;
    case MBOPT_LOSS_HUBER:
        return residual > delta ? delta : residual < -delta ? -delta : residual;
    case MBOPT_LOSS_SQUARED:
        break;
    }
    return residual;
}

/* `share` is exp(z - the row's largest score), and `total` is the sum of the row's shares. */
MBOPT_INLINE float mbopt_softmax_slope(float share, float total, float target, int output)
{
    return share / total - (target == (float)output ? 1.0f : 0.0f);
}

/* The second derivative, for steering only. Where that has edges, this has tails, so that rows near
 * an edge are not a surprise. */
MBOPT_INLINE float mbopt_loss_bend(mbopt_loss loss, float z, float y, float delta)
{
    const float shortfall = 1.0f - y * z, distance = fabsf(z - y);
    switch (loss) {
    case MBOPT_LOSS_LOGISTIC: {
        const float odds = mbopt_bounded_exp(-fabsf(z));
        return odds / ((1.0f + odds) * (1.0f + odds));
    }
    case MBOPT_LOSS_HINGE: {
        const float off = shortfall / delta - 0.5f, far = 1.0f + 2.0f * off * off;
        return 0.7f / (delta * far * sqrtf(far));
    }
    case MBOPT_LOSS_SQUARED_HINGE:
        return shortfall > 0.0f ? 2.0f : 1e-12f;
    case MBOPT_LOSS_HUBER:
        return distance > delta ? delta / distance : 1.0f;
    case MBOPT_LOSS_SQUARED:
        break;
    }
    return 1.0f;
}

MBOPT_INLINE float mbopt_softmax_bend(float share, float total)
{
    return share * (total - share + 1e-7f) / (total * total);
}

/* Squares are taken in float64, where a large residual cannot overflow. */
MBOPT_INLINE double mbopt_loss_value(mbopt_loss loss, float z, float y, float delta)
{
    const double shortfall = 1.0 - (double)y * z, distance = fabs((double)z - y);
    switch (loss) {
    case MBOPT_LOSS_LOGISTIC:
        return (double)(y * z >= 0.0f ? 0.0f : -y * z) + log1pf(mbopt_bounded_exp(-fabsf(z)));
    case MBOPT_LOSS_HINGE:
        return shortfall <= 0.0    ? 0.0
               : shortfall < delta ? 0.5 * shortfall * shortfall / delta
                                   : shortfall - 0.5 * delta;
    case MBOPT_LOSS_SQUARED_HINGE:
        return shortfall <= 0.0 ? 0.0 : shortfall * shortfall;
    case MBOPT_LOSS_HUBER:
        if (distance > delta)
            return delta * (distance - 0.5 * delta);
        break;
    case MBOPT_LOSS_SQUARED:
        break;
    }
    return 0.5 * distance * distance;
}

/* The index of the largest of a row's scores, which lie `step` apart; the first, in a tie. */
MBOPT_INLINE int mbopt_best_output(const float *scores, int64_t step, int outputs)
{
    int best = 0;
    float top = scores[0];
    for (int k = 1; k < outputs; k++) { /* as arithmetic: a branch would often be guessed wrong */
        const float score = scores[k * step];
        best += (k - best) & -(int)(score > top);
        top = score > top ? score : top;
    }
    return best;
}

/* Replaces a row's scores by their shares, and returns the total. */
MBOPT_INLINE float mbopt_softmax_shares(float *scores, int outputs)
{
    const float top = scores[mbopt_best_output(scores, 1, outputs)];
    float total = 0.0f;
    for (int k = 0; k < outputs; k++) {
        scores[k] = mbopt_bounded_exp(scores[k] - top);
        total += scores[k];
    }
    return total;
}

/* `others` is the sum of the row's shares, less the 1 of its `top` score. */
MBOPT_INLINE double mbopt_softmax_loss(float top, float others, float score_of_target)
{
    return ((double)top - score_of_target) + log1pf(others);
}

/* The loss of one row, whose scores lie `step` apart. */
MBOPT_INLINE double mbopt_row_loss(mbopt_loss loss, float delta, const float *scores, int64_t step,
                                   int outputs, float target)
{
    double sum = 0.0;
    if (!mbopt_loss_is_softmax(loss, outputs)) {
        for (int k = 0; k < outputs; k++)
            sum += mbopt_loss_value(loss, scores[k * step],
                                    mbopt_output_target(loss, target, k, outputs), delta);
        return sum;
    }
    const int best = mbopt_best_output(scores, step, outputs);
    const float top = scores[best * step];
    for (int k = 0; k < outputs; k++)
        sum += k == best ? 0.0f : expf(scores[k * step] - top);
    return mbopt_softmax_loss(top, (float)sum, scores[(int)target * step]);
}
