#include "train/average.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/error.h"
#include "train/upkeep.h"

enum { MOST_STOPS = 256, SNAPSHOT_FLOATS = 1 << 18 /* so that they are summed from the cache */ };

static int64_t common_divisor(int64_t a, int64_t b)
{
    while (b) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Work is counted in values touched, the same on every device. Snapshots may add about an eighth to
 * the steps' work, or a small fixed amount, which lets a short run count every iterate. */
static int64_t choose_stride(const mbopt_problem *problem, const mbopt_sampler *sampler,
                             int64_t steps)
{
    enum { SHARE = 8, STOPPING_WORK = 8192, FREE_WORK = 1 << 24, FEWEST_ITERATES = 32 };
    const double snapshot = (double)mbopt_weight_count(problem) + STOPPING_WORK;
    const double step =
        (mbopt_entries_per_step(problem, sampler) + (double)sampler->batch_size) * problem->outputs;
    const double iterates = fmax(FREE_WORK / snapshot, FEWEST_ITERATES);
    int64_t stride = (int64_t)ceil(fmin(SHARE * snapshot / step, (double)steps / iterates));
    /* Or the iterates would always follow the same places in a pass, and in file order, rows. */
    while (mbopt_sampler_has_passes(sampler) && common_divisor(stride, sampler->steps_per_pass) > 1)
        stride++;
    return stride;
}

mbopt_status mbopt_average_open(const mbopt_problem *problem, const mbopt_plan *plan,
                                mbopt_average *average)
{
    const int64_t planned = plan->method.timetable.planned_steps, steps = plan->averaged_steps;
    *average = (mbopt_average){.size = mbopt_weight_count(problem)};
    if (steps == 0)
        return MBOPT_OK;
    average->stride = choose_stride(problem, &plan->method.sampler, steps);
    average->first = planned - (steps - 1) / average->stride * average->stride;
    average->room = (int)mbopt_min(mbopt_ceil_div(SNAPSHOT_FLOATS, average->size), MOST_STOPS);
    average->sums = calloc(average->size, sizeof *average->sums);
    average->stops = calloc(average->room, sizeof *average->stops);
    average->snapshots = calloc(average->room, average->size * sizeof *average->snapshots);
    if (average->sums && average->stops && average->snapshots)
        return MBOPT_OK;
    return mbopt_fail(MBOPT_ERR_MEMORY, "no memory to average %" PRId64 " weights", average->size);
}

void mbopt_average_close(mbopt_average *average)
{
    free(average->sums);
    free(average->stops);
    free(average->snapshots);
}

static int64_t next_iterate(const mbopt_average *average)
{
    return average->first + average->count * average->stride;
}

/* Steps past the last of these stops are left to the next leg. */
void mbopt_average_add_stops(const mbopt_average *average, mbopt_leg *leg)
{
    const int64_t end = leg->stops[0];
    if (!average->sums || end < next_iterate(average))
        return;
    *leg = (mbopt_leg){leg->cohort, leg->first, average->stops, .snapshots = average->snapshots};
    for (int64_t stop = next_iterate(average); stop <= end && leg->stop_count < average->room;
         stop += average->stride)
        average->stops[leg->stop_count++] = stop;
}

void mbopt_average_add_snapshots(mbopt_average *average, mbopt_leg *leg)
{
    if (!leg->snapshots)
        return;
    double *sums = average->sums;
    for (int stop = 0; stop < leg->stop_count; stop++, average->count++) {
        const float *weights = leg->snapshots + stop * average->size;
#pragma omp simd
        for (int64_t j = 0; j < average->size; j++)
            sums[j] += weights[j];
    }
    double total = 0.0;
#pragma omp simd reduction(+ : total)
    for (int64_t j = 0; j < average->size; j++)
        total += sums[j];
    leg->finite = isfinite(total);
}

void mbopt_average_get(const mbopt_average *average, float *weights)
{
    for (int64_t j = 0; average->count > 0 && j < average->size; j++)
        weights[j] = (float)(average->sums[j] / (double)average->count);
}

static mbopt_status move_average(mbopt_stash_move *move, mbopt_stash *stash, mbopt_average *average,
                                 float *latest)
{
    const mbopt_item items[] = {
        MBOPT_ITEM("average.first", average->first),
        MBOPT_ITEM("average.stride", average->stride),
        MBOPT_ITEMS("average.sums", average->sums, average->size),
        MBOPT_ITEMS("average.latest", latest, average->size),
        MBOPT_NO_MORE_ITEMS,
    };
    return move(stash, items);
}

mbopt_status mbopt_average_put(const mbopt_average *average, const float *latest,
                               mbopt_stash *stash)
{
    mbopt_average own = *average;
    return own.count ? move_average(mbopt_stash_put, stash, &own, (float *)latest) : MBOPT_OK;
}

/* The stride depends on the storage too, so a run of the same length keeps the one that it had. */
mbopt_status mbopt_average_restore(mbopt_average *average, int64_t steps, bool has_new_length,
                                   float *latest, mbopt_stash *stash)
{
    const int64_t first = average->first, stride = average->stride;
    const bool has_begun = mbopt_stash_has(stash, "average.sums");
    if (!has_begun && !has_new_length) {
        if (average->sums && first <= steps)
            average->first += mbopt_round_up(steps + 1 - first, stride);
        return MBOPT_OK;
    }
    const bool is_due = average->sums && steps >= first;
    const mbopt_status status = has_begun && average->sums
                                    ? move_average(mbopt_stash_get, stash, average, latest)
                                    : MBOPT_OK;
    if (status)
        return status;
    if (has_new_length &&
        (is_due != has_begun || average->first != first || average->stride != stride))
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "the run's length decides which iterates are averaged, and this one "
                          "would change those up to step %" PRId64 "; start a new run",
                          steps);
    if (!has_begun)
        return MBOPT_OK;
    if (average->stride < 1 || average->stride > INT64_MAX / 4 || average->first < 1 ||
        average->first > steps)
        return mbopt_stash_refuse("average.first");
    average->count = (steps - average->first) / average->stride + 1;
    return MBOPT_OK;
}
