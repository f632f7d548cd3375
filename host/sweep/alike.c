#include "sweep/alike.h"

#include "core/error.h"
#include "train/fingerprint.h"

static mbopt_status compare(mbopt_ranks *ranks, const char *prefix, const char *name,
                            const void *own, size_t bytes)
{
    bool same;
    const mbopt_status status = mbopt_ranks_compare(ranks, own, bytes, &same);
    if (status || same)
        return status;
    return mbopt_fail(MBOPT_ERR_USAGE,
                      "the ranks differ in %s%s; in a sweep, each needs the same grid and all "
                      "the rows",
                      prefix, name);
}

static mbopt_status compare_grids(mbopt_ranks *ranks, const mbopt_grid *grid)
{
    const struct {
        const char *name;
        const void *values;
        size_t bytes;
    } parts[] = {
        {"optimizer", grid->optimizers, grid->optimizer_count * sizeof *grid->optimizers},
        {"batch-size", grid->batch_sizes, grid->batch_size_count * sizeof *grid->batch_sizes},
        {"lr", grid->rates, grid->rate_count * sizeof *grid->rates},
        {"l2", grid->penalties, grid->penalty_count * sizeof *grid->penalties},
        {"sampling", grid->samplings, grid->sampling_count * sizeof *grid->samplings},
        {"seeds", &grid->seeds, sizeof grid->seeds},
        {"target", &grid->target, sizeof grid->target},
        {"memory", &grid->memory, sizeof grid->memory},
        {"exact-curves", &grid->exact_curves, sizeof grid->exact_curves},
    };
    mbopt_status status = MBOPT_OK;
    for (size_t i = 0; !status && i < sizeof parts / sizeof *parts; i++)
        status = compare(ranks, "--", parts[i].name, parts[i].values, parts[i].bytes);
    return status;
}

/* `data` may be NULL. */
static mbopt_status compare_rows(mbopt_ranks *ranks, const char *name, const mbopt_data *data,
                                 const float *targets, const mbopt_prepared *prepared, int threads)
{
    struct {
        int64_t count, features, is_sparse, outputs;
        mbopt_fingerprint print;
    } own = {0};
    if (data) {
        own = (__typeof__(own)){data->rows.count, data->rows.features, data->rows.starts != NULL,
                                .outputs = prepared->problem.outputs};
        const mbopt_status status =
            mbopt_fingerprint_take(data, 0, targets, 0.0f, threads, NULL, &own.print);
        if (status)
            return status;
    }
    return compare(ranks, "their ", name, &own, sizeof own);
}

mbopt_status mbopt_sweeps_are_alike(mbopt_ranks *ranks, const mbopt_data *data,
                                    const mbopt_prepared *prepared, const mbopt_options *options,
                                    const mbopt_grid *grid)
{
    if (!ranks)
        return MBOPT_OK;
    mbopt_status status = compare_grids(ranks, grid);
    if (!status)
        status = compare_rows(ranks, "data", data, prepared->targets, prepared, options->threads);
    return status ? status
                  : compare_rows(ranks, "validation rows", options->validation,
                                 prepared->validator.targets, prepared, options->threads);
}
