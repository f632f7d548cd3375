/* mbopt_data_hold_out(): picks a seeded share of each class, and moves those rows to a new set. */
#include <inttypes.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/options.h"
#include "data/move.h"
#include "data/targets.h"
#include "math/draw.h"
#include "math/loss.h"
#include "ranks/ranks.h"

/* A class, or all the rows of a regression. Its rows are shuffled, and the first few are held out.
 * That takes only a row's number within it, so ranks pick as one process would. */
typedef struct {
    mbopt_sampler order;
    mbopt_random key;
    int64_t wanted;
} stratum;

static mbopt_status no_memory(const mbopt_data *data)
{
    return mbopt_fail(MBOPT_ERR_MEMORY, "%s: no memory to hold out rows", data->name);
}

/* Running totals are rounded, so that many small classes come to the right share between them.
 * Each keeps a row to train on. The keys are from streams of Philox that no sampler uses. */
static void set_quotas(const int64_t *sizes, int count, double fraction, uint64_t seed,
                       stratum *strata)
{
    int64_t rows = 0;
    for (int k = 0; k < count; k++) {
        const int64_t before = llround(fraction * (double)rows), size = mbopt_max(sizes[k], 1);
        rows += sizes[k];
        strata[k] = (stratum){mbopt_sampler_make(MBOPT_SAMPLING_SUBSET, seed, size, 1, false),
                              mbopt_philox(seed, -2 - k),
                              mbopt_min(llround(fraction * (double)rows) - before, size - 1)};
    }
}

static mbopt_status choose_rows(mbopt_ranks *ranks, const mbopt_data *data, const float *targets,
                                int classes, double fraction, uint64_t seed, bool *chosen)
{
    const int64_t rows = data->rows.count;
    const int count = classes ? classes : 1;
    stratum *strata = calloc(count, sizeof *strata);
    int64_t *sizes = calloc(count, 2 * sizeof *sizes), total = 0;
    if (!strata || !sizes) {
        free(strata);
        free(sizes);
        return no_memory(data);
    }
    int64_t *passed = sizes + count;
    for (int64_t i = 0; i < rows; i++)
        sizes[classes ? (int)targets[i] : 0]++;
    const mbopt_status status = mbopt_ranks_scan(ranks, sizes, passed, count);
    set_quotas(sizes, count, fraction, seed, strata);
    for (int64_t i = 0; !status && i < rows; i++) {
        const int k = classes ? (int)targets[i] : 0;
        chosen[i] = mbopt_draw(&strata[k].order, &strata[k].key, passed[k]++) < strata[k].wanted;
        total += chosen[i];
    }
    free(strata);
    free(sizes);
    if (status || (total > 0 && total < rows))
        return status;
    return mbopt_fail(
        MBOPT_ERR_DATA, "%s has too few rows%s%s to hold out %g of them for validation: %" PRId64,
        data->name, classes ? " in each class" : "", ranks ? " on each rank" : "", fraction, rows);
}

/* Labels that do not suit the loss get the same errors as in training, but no remarks yet. */
static mbopt_status choose_by_labels(const mbopt_data *data, mbopt_options *options,
                                     double fraction, uint64_t seed, bool *chosen)
{
    mbopt_classes classes = {0};
    float *targets = NULL;
    options->on_remark = NULL;
    mbopt_status status = mbopt_loss_classifies(options->loss)
                              ? mbopt_classes_find(data, options, &classes)
                              : MBOPT_OK;
    if (!status)
        status = mbopt_targets_make(data, &classes, &targets);
    if (!status)
        status = choose_rows(options->ranks, data, targets, classes.count, fraction, seed, chosen);
    free(targets);
    mbopt_classes_free(&classes);
    return status;
}

static mbopt_status check_call(const mbopt_data *data, double fraction, mbopt_data **held_out)
{
    if (held_out)
        *held_out = NULL;
    if (!data || !held_out)
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "mbopt_data_hold_out needs data, and a place for the rows held out");
    if (!(fraction > 0.0 && fraction < 1.0))
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "the share to hold out is %g; it must be above 0 and below 1", fraction);
    if (data->rows.on_card)
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "rows in device memory are never copied or moved; to validate on some, "
                          "give each part to mbopt_data_from_device()");
    return MBOPT_OK;
}

mbopt_status mbopt_data_hold_out(mbopt_data *data, const mbopt_options *given, double fraction,
                                 uint64_t seed, mbopt_data **held_out)
{
    mbopt_options options;
    mbopt_status status = check_call(data, fraction, held_out);
    if (!status)
        status = mbopt_options_import(given, &options);
    bool *chosen = status ? NULL : calloc(data->rows.count, sizeof *chosen);
    if (!status)
        status =
            chosen ? choose_by_labels(data, &options, fraction, seed, chosen) : no_memory(data);
    const mbopt_status agreed = mbopt_ranks_agree(mbopt_options_ranks(given), status);
    if (!status)
        status = agreed ? agreed : mbopt_data_move_rows(data, chosen, held_out);
    if (!status) {
        (*held_out)->held_fraction = fraction;
        (*held_out)->held_seed = seed;
    }
    free(chosen);
    return agreed ? agreed : status;
}
