/* mbopt_data_hold_out(): picks a seeded share of each class, and moves those rows to a new set. */
#include <inttypes.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/options.h"
#include "data/move.h"
#include "data/targets.h"
#include "math/draw.h"
#include "math/loss.h"

/* A class, or all the rows of a regression. Both counts fall as its rows go by. */
typedef struct {
    int64_t rows, wanted;
} stratum;

static mbopt_status no_memory(const mbopt_data *data)
{
    return mbopt_fail(MBOPT_ERR_MEMORY, "%s: no memory to hold out rows", data->name);
}

/* Running totals are rounded, so that many small classes come to the right share between them.
 * Each keeps a row to train on. Returns the total. */
static int64_t set_quotas(stratum *strata, int count, double fraction)
{
    int64_t rows = 0, wanted = 0;
    for (stratum *own = strata; own < strata + count; own++) {
        const int64_t before = llround(fraction * (double)rows);
        rows += own->rows;
        own->wanted =
            mbopt_min(llround(fraction * (double)rows) - before, mbopt_max(own->rows - 1, 0));
        wanted += own->wanted;
    }
    return wanted;
}

/* Selection sampling (Knuth's Algorithm S), on streams of Philox that no sampler uses. */
static mbopt_status choose_rows(const mbopt_data *data, const float *targets, int classes,
                                double fraction, uint64_t seed, bool *chosen)
{
    const int64_t rows = data->rows.count;
    stratum *strata = calloc(classes + 1, sizeof *strata);
    if (!strata)
        return no_memory(data);
    for (int64_t i = 0; i < rows; i++)
        strata[classes ? (int)targets[i] : 0].rows++;
    const int64_t total = set_quotas(strata, classes + 1, fraction);
    for (int64_t i = 0; i < rows; i++) {
        stratum *own = &strata[classes ? (int)targets[i] : 0];
        const mbopt_sampler rest = {.seed = seed, .rows = own->rows--};
        chosen[i] = mbopt_draw_uniform(&rest, -2 - i) < own->wanted;
        own->wanted -= chosen[i];
    }
    free(strata);
    if (total > 0)
        return MBOPT_OK;
    return mbopt_fail(MBOPT_ERR_DATA,
                      "%s has too few rows%s to hold out %g of them for validation: %" PRId64,
                      data->name, classes ? " in each class" : "", fraction, rows);
}

/* Labels that do not suit the loss get the same errors as in training, but no remarks yet. */
static mbopt_status choose_by_labels(const mbopt_data *data, mbopt_options *options,
                                     double fraction, uint64_t seed, bool *chosen)
{
    mbopt_classes classes = {0};
    float *targets = NULL;
    mbopt_options_detach(options);
    mbopt_status status = mbopt_loss_classifies(options->loss)
                              ? mbopt_classes_find(data, options, &classes)
                              : MBOPT_OK;
    if (!status)
        status = mbopt_targets_make(data, &classes, &targets);
    if (!status)
        status = choose_rows(data, targets, classes.count, fraction, seed, chosen);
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
    if (status)
        return status;
    bool *chosen = calloc(data->rows.count, sizeof *chosen);
    if (!chosen)
        return no_memory(data);
    status = choose_by_labels(data, &options, fraction, seed, chosen);
    if (!status)
        status = mbopt_data_move_rows(data, chosen, held_out);
    if (!status) {
        (*held_out)->held_fraction = fraction;
        (*held_out)->held_seed = seed;
    }
    free(chosen);
    return status;
}
