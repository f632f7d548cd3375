#include "solve/gap.h"

#include "math/loss.h"

typedef struct {
    const mbopt_walk *walk;
    const mbopt_curvature *curvature;
    double shrink;    /* of the slopes */
    double staleness; /* how far a mean bend may have fallen since it was found */
} dual_point;

/* The penalty and its conjugate, less their Fenchel bound. */
MBOPT_INLINE double weight_gap(double w, double g, double l1, double l2, double per_l2)
{
    const double beyond = fabs(g) > l1 ? fabs(g) - l1 : 0.0;
    return l1 * fabs(w) + w * (0.5 * l2 * w + g) + 0.5 * beyond * beyond * per_l2;
}

/* Several times what a parabola would give. */
static double intercept_gap(double slope, double level, double staleness)
{
    return 4.0 * slope * slope / fmax(level - staleness, 1e-3 * level);
}

/* The slopes are a dual point only once they sum to zero. Making them do so moves each feature's
 * gradient by the intercept's, times the feature's centre give or take its spread. */
MBOPT_WIDE_LOOPS static mbopt_sums gap_part(const void *context, mbopt_part part)
{

    const dual_point *own = context;
    const mbopt_curvature *curvature = own->curvature;
    const float *weights = own->walk->here.weights + part.line;
    const double *gradient = own->walk->here.gradient + part.line;
    const double intercept = gradient[own->walk->space.features], shrink = own->shrink;
    if (!part.penalised)
        return (mbopt_sums){
            .a = intercept_gap(intercept, curvature->levels[part.output], own->staleness)};
    const double l1 = curvature->options->l1, l2 = curvature->options->l2;
    const double per_l2 = l2 > 0.0 ? 1.0 / l2 : 0.0;
    double sum = 0.0, largest = 0.0;
#pragma omp simd reduction(+ : sum) reduction(max : largest)
    for (int64_t j = part.first - part.line; j < part.end - part.line; j++) {
        const double g = shrink * (gradient[j] - intercept * curvature->centres[j]);
        const double slack = shrink * fabs(intercept) * sqrtf(curvature->spreads[j]);
        const double above = weight_gap(weights[j], g + slack, l1, l2, per_l2);
        const double below = weight_gap(weights[j], g - slack, l1, l2, per_l2);
        sum += above > below ? above : below;
        largest = fabs(g) + slack > largest ? fabs(g) + slack : largest;
    }
    return (mbopt_sums){sum, .largest = largest};
}

/* With l1, the slopes may be shrunk until no gradient exceeds it. That costs at most the same share
 * of the loss, and needs no l2. */
double mbopt_duality_gap(const mbopt_walk *walk, const mbopt_refresher *refresher)
{
    const mbopt_options *options = walk->run->options;
    /* A classifier's bends fall about as fast as its loss does. */
    const double fall =
        mbopt_loss_classifies(options->loss) ? fabs(refresher->loss - walk->here.loss) : 0.0;
    dual_point point = {walk, &refresher->curvature, 1.0, 2.0 * fall};
    const mbopt_sums whole = mbopt_space_sweep(&walk->space, gap_part, &point);
    if (whole.largest <= options->l1)
        return whole.a;
    const double gap = options->l2 > 0.0 ? whole.a : INFINITY;
    if (options->l1 == 0.0)
        return gap;
    point.shrink = options->l1 / whole.largest;
    return fmin(gap, (1.0 - point.shrink) * walk->here.loss +
                         mbopt_space_sweep(&walk->space, gap_part, &point).a);
}

/* These two losses take a small slope as the difference of numbers near 1. */
double mbopt_gap_noise(const mbopt_walk *walk)
{
    return walk->space.coupled || walk->smoothing > 0.0f ? 1e-9 : 0.0;
}
