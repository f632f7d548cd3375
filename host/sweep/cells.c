#include "sweep/cells.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/options.h"
#include "sweep/automatic.h"
#include "sweep/grid.h"
#include "train/rate.h"

enum {
    MORE_RATES = 4,
    MOST_RATES = MBOPT_FIRST_RATES + 6 * MORE_RATES,
    RUNGS_PER_DECADE = 4,
    FURTHEST_RUNG = 30 * RUNGS_PER_DECADE, /* from which every widening still fits a float32 */
    MOST_BATCH_SIZES = 32,                 /* that the sweep could choose */
    /* A run that has not arrived after both of these together is given up. */
    LIMIT_EPOCHS = 100,
    LIMIT_STEPS = 5000
};

static int by_size(const void *a, const void *b)
{
    const int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

static int by_rate(const void *a, const void *b)
{
    const double left = (*(mbopt_sweep_rate *const *)a)->lr;
    const double right = (*(mbopt_sweep_rate *const *)b)->lr;
    return (left > right) - (left < right);
}

/* Each of these writes rising sizes, and returns how many. */
static int list_given_sizes(const mbopt_study *study, int64_t *sizes)
{
    const mbopt_grid *grid = &study->grid;
    const int64_t rows = study->problem->rows.count;
    int count = grid->batch_size_count;
    memcpy(sizes, grid->batch_sizes, count * sizeof *sizes);
    qsort(sizes, count, sizeof *sizes, by_size);
    for (int i = 0; i < grid->sampling_count; i++)
        if (grid->samplings[i] == MBOPT_SAMPLING_REPLACE) /* it can draw any number of rows */
            return count;
    while (count > 1 && sizes[count - 2] >= rows)
        count--;
    if (count < grid->batch_size_count)
        mbopt_remark(&study->options,
                     "every batch size from %" PRId64 " up is the full batch, which is run once",
                     rows);
    return count;
}

/* They stop at half the rows, past which an epoch would drop too many. */
static int choose_sizes(int64_t rows, int64_t *sizes)
{
    int count = 0;
    for (int64_t size = 1; 2 * size <= rows; size *= rows < 2048 ? 2 : 4)
        sizes[count++] = size;
    sizes[count] = MBOPT_FULL_BATCH;
    return count + 1;
}

static bool add_rate(mbopt_study *study, mbopt_cell *cell, double lr)
{
    mbopt_sweep_rate *rate;
    if (!MBOPT_NEW(&study->findings->arena, rate, 1))
        return false;
    rate->lr = lr;
    cell->rates[cell->shown.rate_count++] = rate;
    return true;
}

bool mbopt_rate_add_runs(mbopt_study *study, mbopt_sweep_rate *rate, mbopt_sweep_run **runs)
{
    const mbopt_sweep_run **list;
    if (!MBOPT_NEW(&study->findings->arena, *runs, study->grid.seeds) ||
        !MBOPT_NEW(&study->findings->arena, list, study->grid.seeds))
        return false;
    for (int i = 0; i < study->grid.seeds; i++) {
        (*runs)[i].seed = study->options.seed + i;
        list[i] = &(*runs)[i];
    }
    rate->runs = list;
    rate->run_count = study->grid.seeds;
    study->crew.runs += study->grid.seeds;
    return true;
}

static mbopt_status add_rungs(mbopt_study *study, mbopt_cell *cell, int first, int count)
{
    static const double mantissas[RUNGS_PER_DECADE] = {10, 18, 32, 56};
    for (int rung = first; rung < first + count; rung++) {
        const int decade = (int)floor((double)rung / RUNGS_PER_DECADE);
        if (!add_rate(study, cell,
                      mbopt_decimal(mantissas[rung - decade * RUNGS_PER_DECADE], decade - 1)))
            return MBOPT_NO_MEMORY;
    }
    cell->low_rung = (int)mbopt_min(cell->low_rung, first);
    qsort(cell->rates, cell->shown.rate_count, sizeof(mbopt_sweep_rate *), by_rate);
    return MBOPT_OK;
}

static mbopt_status add_first_rates(mbopt_study *study, mbopt_cell *cell)
{
    const mbopt_grid *grid = &study->grid;
    if (!mbopt_grid_chooses_rates(grid)) {
        for (int i = 0; i < grid->rate_count; i++)
            if (!add_rate(study, cell, grid->rate_count > 1 ? grid->rates[i] : cell->resolved.lr))
                return MBOPT_NO_MEMORY;
        qsort(cell->rates, grid->rate_count, sizeof(mbopt_sweep_rate *), by_rate);
        return MBOPT_OK;
    }
    double derived;
    mbopt_method method = cell->plan.method;
    method.timetable.planned_steps = 0; /* its length may be only a limit */
    const mbopt_status status =
        mbopt_derive_rate(&study->sample.problem, &method, &cell->resolved, &derived);
    if (status)
        return status;
    const double middle =
        fmin(fmax(RUNGS_PER_DECADE * log10(derived), -FURTHEST_RUNG), FURTHEST_RUNG);
    cell->low_rung = (int)ceil(middle) - MBOPT_FIRST_RATES / 2;
    return add_rungs(study, cell, cell->low_rung, MBOPT_FIRST_RATES);
}

mbopt_status mbopt_cell_widen(mbopt_study *study, mbopt_cell *cell)
{
    const mbopt_sweep_batch *batch = &cell->shown;
    const bool all_tie =
        cell->plan.method.timetable.planned_steps == 0 || study->start <= cell->goal->target;
    if (!mbopt_grid_chooses_rates(&study->grid) || batch->rate_count == MOST_RATES || all_tie ||
        (batch->best && !batch->best_at_edge))
        return MBOPT_OK;
    const bool lower = !batch->best || batch->best == batch->rates[0];
    return add_rungs(study, cell, cell->low_rung + (lower ? -MORE_RATES : batch->rate_count),
                     MORE_RATES);
}

/* At its best rate, a larger batch should need no more steps than a smaller one, and a smaller
 * batch no more rows than a larger one. A cell that takes much longer than that will not arrive. */
double mbopt_cell_enough_steps(const mbopt_study *study, const mbopt_cell *cell)
{
    enum { OVERRUN = 2, OVERRUN_FOR_GIVEN_RATES = 10, PATIENCE = 3, GRACE_STEPS = 500 };
    if (!mbopt_grid_chooses_rates(&study->grid))
        return OVERRUN_FOR_GIVEN_RATES * cell->soonest;
    double enough = OVERRUN * cell->soonest;
    const mbopt_cell *series = cell - (cell - study->cells) % study->batch_count;
    for (const mbopt_cell *other = series; other < series + study->batch_count; other++) {
        const double rows = (double)other->shown.batch_size / (double)cell->shown.batch_size;
        enough = fmin(enough, PATIENCE * other->soonest * fmax(1.0, rows) + GRACE_STEPS);
    }
    return enough;
}

int64_t mbopt_cell_likely_steps(const mbopt_cell *cell)
{
    enum { LIKELY_SHARE_OF_LIMIT = 10 };
    const int64_t steps = cell->plan.method.timetable.planned_steps;
    return cell->until_arrival ? steps / LIKELY_SHARE_OF_LIMIT : steps;
}

static bool ignores_length(mbopt_schedule schedule)
{
    return schedule == MBOPT_SCHEDULE_CONSTANT || schedule == MBOPT_SCHEDULE_INV_SQRT ||
           schedule == MBOPT_SCHEDULE_INV;
}

bool mbopt_cell_has_free_length(const mbopt_cell *cell)
{
    return ignores_length(cell->resolved.schedule) && !cell->plan.stops_at_tol && !cell->lone_runs;
}

static mbopt_status plan_cell(mbopt_study *study, mbopt_cell *cell)
{
    const mbopt_options *asked = &cell->asked;
    cell->resolved = *asked;
    mbopt_status status = mbopt_plan_make(study->problem, &cell->resolved, false, &cell->plan);
    const mbopt_sampler *sampler = &cell->plan.method.sampler;
    cell->until_arrival = asked->epochs == MBOPT_AUTO && asked->steps == MBOPT_AUTO &&
                          asked->tol == MBOPT_AUTO && asked->lr != MBOPT_AUTO &&
                          ignores_length(cell->resolved.schedule);
    if (!status && cell->until_arrival) {
        cell->resolved = *asked;
        cell->resolved.steps = LIMIT_EPOCHS * mbopt_next_epoch_end(sampler, 0) + LIMIT_STEPS;
        status = mbopt_plan_make(study->problem, &cell->resolved, false, &cell->plan);
    }
    if (status)
        return status;
    cell->soonest = INFINITY;
    cell->shown.batch_size = sampler->batch_size;
    cell->shown.full =
        sampler->kind != MBOPT_SAMPLING_REPLACE && sampler->batch_size == sampler->rows;
    cell->shown.drop_last = asked->drop_last;
    cell->shown.seconds_to_target = (mbopt_spread){NAN, NAN, NAN};
    if (!MBOPT_NEW(&study->findings->arena, cell->rates,
                   mbopt_max(MOST_RATES, study->grid.rate_count)))
        return MBOPT_NO_MEMORY;
    cell->shown.rates = (const mbopt_sweep_rate *const *)cell->rates;
    status = add_first_rates(study, cell);
    if (status || !mbopt_auto_is_asked(asked))
        return status;
    return mbopt_rate_add_runs(study, cell->rates[0], &cell->lone_runs) ? MBOPT_OK
                                                                        : MBOPT_NO_MEMORY;
}

mbopt_options mbopt_cell_options(const mbopt_study *study, const mbopt_cell *cell,
                                 const mbopt_sweep_rate *rate, const mbopt_sweep_run *run)
{
    mbopt_options options = cell->asked;
    mbopt_options_detach(&options);
    options.seed = run->seed;
    if (options.lr != MBOPT_AUTO)
        options.lr = rate->lr;
    if (study->findings->on_cuda)
        options.device = MBOPT_DEVICE_CUDA;
    return options;
}

mbopt_status mbopt_cells_make(mbopt_study *study)
{
    const mbopt_grid *grid = &study->grid;
    int64_t *sizes;
    if (!MBOPT_NEW(&study->scratch, sizes, mbopt_max(MOST_BATCH_SIZES + 1, grid->batch_size_count)))
        return MBOPT_NO_MEMORY;
    study->batch_count = mbopt_grid_chooses_batch_sizes(grid)
                             ? choose_sizes(study->problem->rows.count, sizes)
                             : list_given_sizes(study, sizes);
    mbopt_status status = mbopt_grid_check_size(grid, study->batch_count);
    if (status)
        return status;
    const int methods = grid->optimizer_count * grid->sampling_count;
    study->cell_count = grid->penalty_count * methods * study->batch_count;
    if (!MBOPT_NEW(&study->scratch, study->goals, grid->penalty_count) ||
        !MBOPT_NEW(&study->findings->arena, study->cells, study->cell_count))
        return MBOPT_NO_MEMORY;

    for (int i = 0; !status && i < study->cell_count; i++) {
        const int series = i / study->batch_count, method = series % methods;
        mbopt_cell *cell = &study->cells[i];
        mbopt_options *asked = &cell->asked;
        *asked = study->options;
        asked->l2 = grid->penalties[series / methods];
        asked->optimizer = grid->optimizers[method / grid->sampling_count];
        asked->sampling = grid->samplings[method % grid->sampling_count];
        asked->batch_size = sizes[i % study->batch_count];
        asked->drop_last |= mbopt_grid_chooses_batch_sizes(grid);
        asked->lr = mbopt_grid_chooses_rates(grid) ? 1.0 : grid->rates[0]; /* any will do to plan */
        cell->goal = &study->goals[series / methods];
        cell->goal->l2 = mbopt_plan_l2(asked, study->problem);
        status = plan_cell(study, cell);
    }
    return status;
}

void mbopt_cells_post_rates(mbopt_study *study)
{
    for (mbopt_cell *cell = study->cells; cell < study->cells + study->cell_count; cell++) {
        MBOPT_POST(&study->crew, 0, cell->low_rung);
        for (int i = 0; i < cell->shown.rate_count; i++)
            MBOPT_POST(&study->crew, 0, cell->rates[i]->lr);
    }
}
