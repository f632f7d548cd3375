#include "sweep/grid.h"

#include <math.h>
#include <string.h>

#include "core/error.h"
#include "core/option_value.h"
#include "core/options.h"
#include "core/sized.h"
#include "sweep/automatic.h"
#include "train/plan.h"

enum { DEFAULT_SEEDS = 5, MAX_RUNS = 100000, MAX_LIST = 10000 };

void mbopt_grid_init(mbopt_grid *grid, size_t size)
{
    const mbopt_grid defaults = {.seeds = MBOPT_AUTO, .target = MBOPT_AUTO, .memory = MBOPT_AUTO};
    mbopt_sized_init(grid, size, &defaults, sizeof defaults);
}

bool mbopt_grid_chooses_batch_sizes(const mbopt_grid *grid)
{
    return grid->batch_sizes[0] == MBOPT_AUTO && !mbopt_auto_is_listed(grid);
}

bool mbopt_grid_chooses_rates(const mbopt_grid *grid)
{
    return grid->rates[0] == MBOPT_AUTO && !mbopt_auto_is_listed(grid);
}

mbopt_status mbopt_grid_check_size(const mbopt_grid *grid, int batch_sizes)
{
    const int rates = mbopt_grid_chooses_rates(grid) ? MBOPT_FIRST_RATES : grid->rate_count;
    const double runs = (double)grid->optimizer_count * batch_sizes * rates * grid->penalty_count *
                        grid->sampling_count * grid->seeds;
    if (runs <= MAX_RUNS)
        return MBOPT_OK;
    return mbopt_fail(MBOPT_ERR_USAGE,
                      "the grid has %s%.0f runs, past the limit of %d (optimizers x batch sizes x "
                      "rates x penalties x samplings x seeds = %d x %d x %d x %d x %d x %d)",
                      mbopt_grid_chooses_batch_sizes(grid) ? "at least " : "", runs, MAX_RUNS,
                      grid->optimizer_count, batch_sizes, rates, grid->penalty_count,
                      grid->sampling_count, grid->seeds);
}

/* A list of values for the option `name`, each of `size` bytes. */
typedef struct {
    const char *name;
    const void *values;
    int count;
    size_t size;
} value_list;

/* Tries each value in its option's field. */
static mbopt_status check_list(const mbopt_options *options, value_list list)
{
    if (list.count > MAX_LIST)
        return mbopt_fail(MBOPT_ERR_USAGE, "--%s lists %d values, past the limit of %d", list.name,
                          list.count, MAX_LIST);
    const mbopt_option *option = mbopt_option_find(list.name);
    const char *values = list.values;
    for (int i = 0; i < list.count; i++) {
        mbopt_options tried = *options;
        memcpy((char *)&tried + option->offset, values + i * list.size, list.size);
        const mbopt_status status = mbopt_options_check(&tried);
        if (status)
            return status;
        char text[MBOPT_OPTION_TEXT_BYTES];
        mbopt_option_format(option, &tried, text);
        if (list.count > 1 && option->range && strcmp(text, "auto") == 0)
            return mbopt_fail(MBOPT_ERR_USAGE, "--%s takes 'auto' only by itself, not in a list",
                              list.name);
        for (int earlier = 0; earlier < i; earlier++)
            if (memcmp(values + earlier * list.size, values + i * list.size, list.size) == 0)
                return mbopt_fail(MBOPT_ERR_USAGE, "--%s lists %s twice", list.name, text);
    }
    return MBOPT_OK;
}

static mbopt_status check_options(const mbopt_options *options)
{
    if (options->initial_weights || options->initial_intercept)
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "a sweep starts from zero, and takes no initial weights");
    if (options->line_search)
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "--line-search is for train: it has no rate or batch size to sweep");
    if (mbopt_averages(options) || mbopt_stops_early(options))
        return mbopt_fail(
            MBOPT_ERR_USAGE,
            "%s is for train: a sweep follows the objective of each run's last iterate",
            mbopt_averages(options) ? "--average" : "early stopping");
    return mbopt_options_check(options);
}

static mbopt_status check_values(const mbopt_options *options, const mbopt_grid *grid)
{
    if (grid->seeds < 1)
        return mbopt_fail(MBOPT_ERR_USAGE, "--seeds takes a whole number from 1 up, not %d",
                          grid->seeds);
    if (grid->target != MBOPT_AUTO && !(grid->target >= 0.0 && isfinite(grid->target)))
        return mbopt_fail(MBOPT_ERR_USAGE, "--target takes an objective from 0 up, not %g",
                          grid->target);
    if (grid->memory != MBOPT_AUTO && grid->memory < 1)
        return mbopt_fail(MBOPT_ERR_USAGE, "--memory takes a size above 0");
    if (mbopt_auto_is_listed(grid) && (grid->batch_size_count > 1 || grid->rate_count > 1))
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "--optimizer auto picks its own method, so its batch size and rate "
                          "cannot be swept; name an optimizer such as adam");
    const value_list lists[] = {
        {"optimizer", grid->optimizers, grid->optimizer_count, sizeof *grid->optimizers},
        {"batch-size", grid->batch_sizes, grid->batch_size_count, sizeof *grid->batch_sizes},
        {"lr", grid->rates, grid->rate_count, sizeof *grid->rates},
        {"l2", grid->penalties, grid->penalty_count, sizeof *grid->penalties},
        {"sampling", grid->samplings, grid->sampling_count, sizeof *grid->samplings},
    };
    const int count = sizeof lists / sizeof *lists;
    for (int i = 0; i < count; i++)
        if (lists[i].count < 0 || !lists[i].values)
            return mbopt_fail(MBOPT_ERR_USAGE, "the grid's list for %s has a count of %d%s",
                              lists[i].name, lists[i].count,
                              lists[i].values ? "" : ", but is NULL");
    mbopt_status status = mbopt_grid_check_size(grid, grid->batch_size_count);
    for (int i = 0; !status && i < count; i++)
        status = check_list(options, lists[i]);
    return status;
}

mbopt_status mbopt_grid_import(const mbopt_options *given_options, const mbopt_grid *given_grid,
                               mbopt_options *options, mbopt_grid *grid)
{
    *grid = MBOPT_GRID_INIT;
    mbopt_status status = mbopt_options_widen(given_options, options);
    if (!status)
        status = mbopt_sized_import(given_grid, grid, "MBOPT_GRID_INIT");
    if (!status)
        status = check_options(options);
    if (status)
        return status;
    if (!mbopt_auto_is_implied(options, grid))
        options->optimizer = mbopt_plan_rule(options->optimizer);
#define OR_ELSE(list, count, field)                                                                \
    if (grid->count == 0) {                                                                        \
        grid->list = &options->field;                                                              \
        grid->count = 1;                                                                           \
    }
    OR_ELSE(optimizers, optimizer_count, optimizer)
    OR_ELSE(batch_sizes, batch_size_count, batch_size)
    OR_ELSE(rates, rate_count, lr)
    OR_ELSE(penalties, penalty_count, l2)
    OR_ELSE(samplings, sampling_count, sampling)
#undef OR_ELSE
    if (grid->seeds == MBOPT_AUTO) /* every seed leads to the same optimum */
        grid->seeds =
            grid->optimizers && grid->rates && mbopt_auto_is_all(grid) ? 1 : DEFAULT_SEEDS;
    return check_values(options, grid);
}

mbopt_status mbopt_sweep_check(const mbopt_options *options, const mbopt_grid *grid)
{
    mbopt_options imported_options;
    mbopt_grid imported_grid;
    return mbopt_grid_import(options, grid, &imported_options, &imported_grid);
}
