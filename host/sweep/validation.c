#include "sweep/validation.h"

#include "core/clock.h"
#include "core/error.h"
#include "sweep/cells.h"
#include "sweep/summary.h"

mbopt_status mbopt_validate_run(mbopt_study *study, const float *weights, bool diverged,
                                mbopt_validation *figures)
{
    *figures = MBOPT_NOT_VALIDATED;
    if (diverged || !study->options.validation)
        return MBOPT_OK;
    const double began = mbopt_now();
    const mbopt_status status = mbopt_validate(study->validator, &study->options, weights, figures);
    study->findings->shown.evaluation_seconds += mbopt_now() - began;
    return status;
}

/* A rate with no figure never does, and any other beats NULL. */
static bool validates_better(const mbopt_sweep_rate *rate, const mbopt_sweep_rate *other)
{
    return rate->validation.loss < (other ? other->validation.loss : INFINITY);
}

mbopt_status mbopt_choose_in_series(mbopt_study *study, const mbopt_cell *cells,
                                    mbopt_sweep_series *series)
{
    mbopt_sweep_choice *choice = &series->validated;
    const mbopt_cell *chosen = NULL;
    for (const mbopt_cell *cell = cells; cell < cells + study->batch_count; cell++)
        for (int i = 0; i < cell->shown.rate_count; i++)
            if (validates_better(cell->rates[i], choice->rate)) {
                chosen = cell;
                choice->rate = cell->rates[i];
            }
    if (!chosen)
        return MBOPT_OK;
    mbopt_options *options;
    if (!MBOPT_NEW(&study->findings->arena, options, 1))
        return MBOPT_NO_MEMORY;
    const mbopt_sweep_run *run = mbopt_run_with_loss(choice->rate, choice->rate->validation.loss);
    *options = mbopt_cell_options(study, chosen, choice->rate, run);
    if (chosen->until_arrival)
        options->steps = run->steps;
    *choice = (mbopt_sweep_choice){&chosen->shown, choice->rate, options};
    return MBOPT_OK;
}

void mbopt_choose_series(mbopt_sweep_result *result)
{
    const mbopt_sweep_series *best = NULL;
    double least = INFINITY, most = 0.0;
    for (int i = 0; i < result->series_count; i++) {
        const mbopt_sweep_series *series = result->series[i];
        least = fmin(least, series->l2);
        most = fmax(most, series->l2);
        if (series->validated.rate &&
            validates_better(series->validated.rate, best ? best->validated.rate : NULL))
            best = series;
    }
    result->validated = best;
    result->penalty_at_edge =
        best && least < most && best->l2 > 0.0 && (best->l2 == least || best->l2 == most);
}
