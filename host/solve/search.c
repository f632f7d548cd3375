#include "solve/search.h"

enum { MOST_TRIALS = 25 };
static const double ENOUGH_FALL = 1e-4; /* of what the slope promises */
static const double NOISE = 3e-7;       /* in an objective, from float32 scores */

typedef struct {
    const mbopt_walk *walk;
    const mbopt_pairs *pairs;
    const double *lengths;
} line;

/* Under l1, a weight stops at 0, and leaves it only downhill. */
MBOPT_WIDE_LOOPS static mbopt_sums move_part(const void *context, mbopt_part part)
{
    const line *own = context;
    const float *from = own->walk->here.weights, *slope = own->pairs->slope,
                *direction = own->pairs->direction;
    float *restrict to = own->walk->trial.weights;
    const float length = (float)own->lengths[part.output];
    for (int64_t i = part.first; i < part.end; i++)
        to[i] = from[i] - length * direction[i];
    for (int64_t i = part.first;
         part.penalised && own->walk->run->options->l1 > 0.0 && i < part.end; i++) {
        const float side = from[i] != 0.0f ? from[i] : -slope[i];
        to[i] = (side > 0.0f && to[i] > 0.0f) || (side < 0.0f && to[i] < 0.0f) ? to[i] : 0.0f;
    }
    return (mbopt_sums){0};
}

/* The objective's slope along the step where it starts, and how much that has risen at its end. */
MBOPT_WIDE_LOOPS static mbopt_sums slopes_part(const void *context, mbopt_part part)
{
    const line *own = context;
    const mbopt_probe *from = &own->walk->here, *to = &own->walk->trial;
    const double l2 = part.penalised * own->walk->run->options->l2;
    const float *slope = own->pairs->slope;
    double start = 0.0, rise = 0.0;
#pragma omp simd reduction(+ : start, rise) simdlen(8)
    for (int64_t i = part.first; i < part.end; i++) {
        const double step = to->weights[i] - from->weights[i];
        start += step * slope[i];
        rise += step * (to->gradient[i] - from->gradient[i] + l2 * step);
    }
    return (mbopt_sums){start, .b = rise};
}

/* Near the optimum the fall is lost in the noise, but the slopes still tell (Hager and Zhang 2005).
 */
static bool is_lower(const mbopt_walk *walk, mbopt_sums slopes)
{
    const double change = walk->trial.objective - walk->here.objective;
    return slopes.a < 0.0 &&
           (change <= ENOUGH_FALL * slopes.a ||
            (change <= NOISE * walk->here.objective && slopes.b <= -1.8 * slopes.a));
}

/* Outputs that are problems of their own back off only if they overshot, unless none seems to have.
 */
static void back_off(const mbopt_walk *walk, mbopt_sums total, double *lengths)
{
    const mbopt_space *space = &walk->space;
    const double change = walk->trial.objective - walk->here.objective;
    const double fitted =
        total.a < 0.0 && isfinite(change) ? -total.a / (2.0 * (change - total.a)) : 0.1;
    bool overshot = false;
    for (int k = 0; k < space->outputs; k++)
        overshot |= space->sums[k].b > -1.5 * space->sums[k].a;
    for (int k = 0; k < space->outputs; k++)
        if (!overshot || !(space->sums[k].b <= -1.5 * space->sums[k].a))
            lengths[k] *= fmin(fmax(fitted, 0.05), 0.5);
}

mbopt_status mbopt_search(mbopt_walk *walk, const mbopt_pairs *pairs, double *lengths, bool *found)
{
    const mbopt_space *space = &walk->space;
    const line own = {walk, pairs, lengths};
    *found = false;
    for (int trial = 0; !*found && trial < MOST_TRIALS && mbopt_walk_affords(walk, 1); trial++) {
        mbopt_space_sweep(space, move_part, &own);
        const mbopt_status status = mbopt_walk_probe(walk, &walk->trial);
        if (status)
            return status;
        const mbopt_sums slopes = mbopt_space_sweep(space, slopes_part, &own);
        if (slopes.a == 0.0) /* the step is too short for float32 */
            break;
        *found = is_lower(walk, slopes);
        if (!*found)
            back_off(walk, slopes, lengths);
    }
    /* Where the slope did not rise at all, the pair teaches nothing, and the next step must reach
     * further. */
    for (int k = 0; k < space->outputs; k++)
        lengths[k] = *found && space->sums[k].a < 0.0 && space->sums[k].b <= 0.0
                         ? 4.0 * fmax(lengths[k], 1.0)
                         : 1.0;
    return MBOPT_OK;
}
