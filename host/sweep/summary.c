#include "sweep/summary.h"

#include <stdlib.h>

#include "core/error.h"

/* NaN comes last. */
static int compare(double left, double right)
{
    if (isnan(left) || isnan(right))
        return !!isnan(left) - !!isnan(right);
    return (left > right) - (left < right);
}

static int by_value(const void *a, const void *b)
{
    return compare(*(const double *)a, *(const double *)b);
}

mbopt_spread mbopt_spread_of(double *values, int count)
{
    qsort(values, count, sizeof *values, by_value);
    return (mbopt_spread){values[0], values[count / 2], values[count - 1]};
}

const mbopt_sweep_run *mbopt_run_with_loss(const mbopt_sweep_rate *rate, double loss)
{
    int index = 0;
    while (compare(rate->runs[index]->validation.loss, loss) != 0)
        index++;
    return rate->runs[index];
}

/* `values` has room for three figures a run. */
static void summarise_rate(mbopt_sweep_rate *rate, double *values)
{
    const mbopt_sweep_run **runs = (const mbopt_sweep_run **)rate->runs;
    double *steps = values, *epochs = steps + rate->run_count, *ends = epochs + rate->run_count;
    int count = rate->arrived = rate->diverged = 0;
    for (int i = 0; i < rate->run_count; i++) {
        const mbopt_sweep_run *run = runs[i];
        if (!run->curve)
            continue;
        const bool arrived = run->steps_to_target != MBOPT_NEVER;
        rate->arrived += arrived;
        rate->diverged += run->diverged;
        steps[count] = arrived ? (double)run->steps_to_target : NAN;
        epochs[count] = run->epochs_to_target;
        ends[count] = run->diverged ? NAN : run->objective;
        runs[count++] = run;
    }
    rate->run_count = count;
    if (count == 0)
        return;
    rate->steps_to_target = mbopt_spread_of(steps, count);
    rate->epochs_to_target = mbopt_spread_of(epochs, count);
    rate->objective = mbopt_spread_of(ends, count).median;
    for (int i = 0; i < count; i++)
        values[i] = runs[i]->validation.loss;
    rate->validation = mbopt_run_with_loss(rate, mbopt_spread_of(values, count).median)->validation;
}

bool mbopt_rate_beats(const mbopt_sweep_rate *a, const mbopt_sweep_rate *b)
{
    if (!b)
        return !isnan(a->objective);
    const int by_steps = compare(a->steps_to_target.median, b->steps_to_target.median);
    return (by_steps ? by_steps : compare(a->objective, b->objective)) < 0;
}

mbopt_status mbopt_cell_summarise(mbopt_study *study, mbopt_cell *cell)
{
    double *values = calloc(study->grid.seeds, 3 * sizeof *values);
    if (!values)
        return MBOPT_NO_MEMORY;
    mbopt_sweep_batch *batch = &cell->shown;
    int count = 0;
    batch->best = NULL;
    for (int i = 0; i < batch->rate_count; i++) {
        mbopt_sweep_rate *rate = cell->rates[i];
        summarise_rate(rate, values);
        if (rate->run_count == 0)
            continue;
        cell->rates[count++] = rate;
        if (mbopt_rate_beats(rate, batch->best))
            batch->best = rate;
    }
    batch->rate_count = count;
    batch->best_at_edge =
        count > 1 && (batch->best == cell->rates[0] || batch->best == cell->rates[count - 1]);
    free(values);
    return MBOPT_OK;
}
