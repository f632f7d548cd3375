#include "solve/pairs.h"

#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "train/objective.h"

mbopt_status mbopt_pairs_open(const mbopt_walk *walk, double pass_seconds, mbopt_pairs *pairs)
{
    enum { MOST = 30 };
    static const double SECONDS_PER_WEIGHT = 4e-9; /* that a pair is allowed to add to a pass */
    const int64_t size = mbopt_weight_count(walk->run->problem), outputs = walk->space.outputs;
    const int room = (int)fmin(
        fmax(pass_seconds / (SECONDS_PER_WEIGHT * (double)size), MBOPT_FEWEST_PAIRS), MOST);
    const int64_t scalars = (2 * room + 2) * outputs;
    *pairs = (mbopt_pairs){room, .bytes = scalars * sizeof(double) +
                                          (2 * room + 3) * size * sizeof(float)};
    pairs->inverses = mbopt_pages_alloc(pairs->bytes);
    if (!pairs->inverses)
        return MBOPT_NO_MEMORY_TO_SOLVE;
    pairs->factors = pairs->inverses + room * outputs;
    pairs->slope = (float *)(pairs->inverses + scalars);
    pairs->direction = pairs->slope + size;
    pairs->spare = pairs->direction + size;
    pairs->steps = pairs->spare + size;
    pairs->changes = pairs->steps + room * size;
    return MBOPT_OK;
}

void mbopt_pairs_close(mbopt_pairs *pairs)
{
    mbopt_pages_free(pairs->inverses, pairs->bytes);
}

/* sum = keep * sum + add * x, with a factor of each for every output. */
typedef struct {
    float *sum;
    const double *keep, *add; /* NULL for 1, and for 0 */
    const float *x;
    const float *other; /* the result's product with this is summed */
    const float
        *slope; /* if not NULL, the result is cleared where this and the weight are both 0 */
    const float *weights;
} blend;

MBOPT_WIDE_LOOPS static mbopt_sums blend_part(const void *context, mbopt_part part)
{
    enum { PIECE = 512 }; /* short enough that all the arrays stream in together */
    const blend own = *(const blend *)context;
    const float keep = own.keep ? (float)own.keep[part.output] : 1.0f;
    const float add = own.add ? (float)own.add[part.output] : 0.0f;
    double product = 0.0;
    for (int64_t first = part.first; first < part.end; first += PIECE) {
        const int64_t end = mbopt_min(first + PIECE, part.end);
        for (int64_t i = first; (own.keep || own.add) && i < end; i++)
            own.sum[i] = keep * own.sum[i] + add * own.x[i];
        for (int64_t i = first; own.slope && i < end; i++)
            own.sum[i] = fabsf(own.slope[i]) + fabsf(own.weights[i]) > 0.0f ? own.sum[i] : 0.0f;
#pragma omp simd reduction(+ : product) simdlen(16)
        for (int64_t i = first; i < end; i++)
            product += (double)own.sum[i] * own.other[i];
    }
    return (mbopt_sums){.a = product};
}

typedef struct {
    const mbopt_pairs *pairs;
    const mbopt_walk *walk;
} walking;

MBOPT_WIDE_LOOPS static mbopt_sums slope_part(const void *context, mbopt_part part)
{
    const walking *own = context;
    const mbopt_probe *here = &own->walk->here;
    const mbopt_options *options = own->walk->run->options;
    const double l1 = part.penalised * options->l1, l2 = part.penalised * options->l2;
    float *slope = own->pairs->slope, *direction = own->pairs->direction;
    for (int64_t i = part.first; i < part.end; i++)
        direction[i] = slope[i] =
            (float)(l1 > 0.0 ? mbopt_penalised_slope(here->gradient[i], here->weights[i], l2, l1)
                             : here->gradient[i] + l2 * here->weights[i]);
    return (mbopt_sums){0};
}

/* Without l1, the optimum of a softmax has outputs that sum to zero. */
static void precondition(const mbopt_walk *walk, const mbopt_curvature *curvature, float *vector)
{
    mbopt_curvature_solve(curvature, &walk->space, vector);
    if (walk->space.coupled && walk->run->options->l1 == 0.0)
        mbopt_space_centre(&walk->space, vector);
}

/* Scales the estimate so that it agrees with the latest pair. */
static void find_scales(const mbopt_pairs *pairs, const mbopt_walk *walk,
                        const mbopt_curvature *curvature, blend base, int latest, double *scales)
{
    const mbopt_space *space = &walk->space;
    const int64_t size = mbopt_weight_count(walk->run->problem);
    base.sum = memcpy(pairs->spare, pairs->changes + latest * size, size * sizeof(float));
    base.other = pairs->changes + latest * size;
    if (base.slope)
        mbopt_space_sweep(space, blend_part, &base);
    precondition(walk, curvature, pairs->spare);
    mbopt_space_sweep(space, blend_part, &base);
    for (int k = 0; k < space->outputs; k++) {
        const double ratio = space->sums[k].a * pairs->inverses[latest * space->outputs + k];
        scales[k] = ratio > 0.0 ? 1.0 / ratio : 1.0;
    }
}

/* The two loops of L-BFGS. Each sweep also takes the product that the next one needs. */
double mbopt_pairs_aim(mbopt_pairs *pairs, const mbopt_walk *walk, const mbopt_curvature *curvature)
{
    const mbopt_space *space = &walk->space;
    const int64_t size = mbopt_weight_count(walk->run->problem), outputs = space->outputs;
    double *scales = pairs->factors + pairs->room * outputs, *add = scales + outputs;
    const blend base = {pairs->direction, .x = pairs->slope, .weights = walk->here.weights,
                        .slope = walk->run->options->l1 > 0.0 ? pairs->slope : NULL};
    mbopt_space_sweep(space, slope_part, &(walking){pairs, walk});

    blend next = base;
    for (int age = 1; age <= pairs->count; age++) {
        const int pair = (pairs->next - age + pairs->room) % pairs->room;
        next.other = pairs->steps + pair * size;
        mbopt_space_sweep(space, blend_part, &next);
        for (int k = 0; k < outputs; k++)
            pairs->factors[pair * outputs + k] =
                -space->sums[k].a * pairs->inverses[pair * outputs + k];
        next.add = pairs->factors + pair * outputs;
        next.x = pairs->changes + pair * size;
    }
    if (pairs->count > 0)
        mbopt_space_sweep(space, blend_part, &next);
    precondition(walk, curvature, pairs->direction);

    next = base;
    if (pairs->count > 0) {
        find_scales(pairs, walk, curvature, base, (pairs->next - 1 + pairs->room) % pairs->room,
                    scales);
        next.keep = scales;
    }
    for (int age = pairs->count; age >= 1; age--) {
        const int pair = (pairs->next - age + pairs->room) % pairs->room;
        next.other = pairs->changes + pair * size;
        mbopt_space_sweep(space, blend_part, &next);
        for (int k = 0; k < outputs; k++)
            add[k] = -pairs->factors[pair * outputs + k] -
                     space->sums[k].a * pairs->inverses[pair * outputs + k];
        next.keep = NULL;
        next.add = add;
        next.x = pairs->steps + pair * size;
    }
    next.other = pairs->slope;
    return 0.5 * mbopt_space_sweep(space, blend_part, &next).a;
}

MBOPT_WIDE_LOOPS static mbopt_sums pair_part(const void *context, mbopt_part part)
{
    const walking *own = context;
    const mbopt_probe *from = &own->walk->here, *to = &own->walk->trial;
    const int64_t place = own->pairs->next * mbopt_weight_count(own->walk->run->problem);
    float *step = own->pairs->steps + place, *change = own->pairs->changes + place;
    const double l2 = part.penalised * own->walk->run->options->l2;
    double product = 0.0;
#pragma omp simd reduction(+ : product) simdlen(8)
    for (int64_t i = part.first; i < part.end; i++) {
        step[i] = to->weights[i] - from->weights[i];
        change[i] = (float)(to->gradient[i] - from->gradient[i] + l2 * step[i]);
        product += (double)step[i] * change[i];
    }
    return (mbopt_sums){.a = product};
}

void mbopt_pairs_add(mbopt_pairs *pairs, const mbopt_walk *walk)
{
    const mbopt_space *space = &walk->space;
    mbopt_space_sweep(space, pair_part, &(walking){pairs, walk});
    for (int k = 0; k < space->outputs; k++)
        pairs->inverses[pairs->next * space->outputs + k] =
            space->sums[k].a > 0.0 ? 1.0 / space->sums[k].a : 0.0;
    pairs->next = (pairs->next + 1) % pairs->room;
    pairs->count += pairs->count < pairs->room;
}
