#include "train/share.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "core/error.h"
#include "core/option_value.h"
#include "core/threads.h"
#include "cpu/kernels.h"
#include "data/recipe.h"

static mbopt_status compare_option(const mbopt_option *option, const mbopt_options *given)
{
    mbopt_options options = *given;
    options.device_index = MBOPT_AUTO;
    char room[MBOPT_OPTION_TEXT_BYTES];
    const char *text = mbopt_option_format(option, &options, room);
    bool same;
    const mbopt_status status = mbopt_ranks_compare(options.ranks, text, strlen(text), &same);
    if (status || same)
        return status;
    return mbopt_fail(MBOPT_ERR_USAGE,
                      "the ranks share one run, but differ in %s%s; for a run on each, see --alone",
                      option->info.name[1] ? "--" : "-", option->info.name);
}

static bool picks_device(const mbopt_option *option)
{
    return option->offset == offsetof(mbopt_options, device) ||
           option->offset == offsetof(mbopt_options, engine);
}

/* Each rank steps its own copy of the weights, so all must round alike. */
static mbopt_status agree_on_simd(mbopt_options *options)
{
    int64_t simd = options->simd == MBOPT_SIMD_AUTO ? MBOPT_SIMD_AVX512 : options->simd;
    while (options->simd == MBOPT_SIMD_AUTO && !mbopt_cpu_kernels_for(simd))
        simd--;
    const mbopt_status status = mbopt_ranks_least(options->ranks, &simd);
    options->simd = simd;
    return status;
}

mbopt_status mbopt_agree_on_options(mbopt_options *options)
{
    if (mbopt_ranks_count(options->ranks) == 1) {
        options->ranks = NULL;
        return MBOPT_OK;
    }
    mbopt_status status = MBOPT_OK;
    for (const mbopt_option *option = mbopt_option_table; !status && option->info.name; option++)
        if (!option->placement || picks_device(option))
            status = compare_option(option, options);
    /* A launcher may let every rank use all the cores of its socket or its machine. */
    const int64_t cores = sysconf(_SC_NPROCESSORS_ONLN) / options->ranks->seat.count_here;
    if (options->threads == MBOPT_AUTO)
        options->threads = (int)mbopt_max(1, mbopt_min(mbopt_thread_limit(MBOPT_AUTO), cores));
    if (!status)
        status = mbopt_ranks_any(options->ranks, &options->history);
    return status ? status : agree_on_simd(options);
}

static int64_t digest_names(const mbopt_recipe *recipe)
{
    uLong digest = 0;
    for (int32_t j = 0; recipe && j < recipe->features; j++)
        digest = crc32_z(digest, (const Bytef *)recipe->feature_names[j],
                         strlen(recipe->feature_names[j]) + 1);
    for (int32_t i = 0; recipe && i < recipe->column_count; i++)
        digest = crc32_z(digest, (const Bytef *)&recipe->columns[i].fill, sizeof(float));
    return (int64_t)digest;
}

mbopt_status mbopt_agree_on_data(mbopt_ranks *ranks, const mbopt_data *data)
{
    if (!ranks)
        return MBOPT_OK;
    if (data->shares > 1 && (data->share != ranks->seat.self || data->shares != ranks->seat.count))
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "%s was read as share %d of %d, but this is rank %d of %d", data->name,
                          data->share, data->shares, ranks->seat.self, ranks->seat.count);
    const struct {
        const char *name;
        int64_t value;
    } traits[] = {
        {"number of features", data->rows.features},
        {"index base", data->index_base},
        {"columns, categories or means", digest_names(data->recipe)},
        {"storage", mbopt_data_storage(data)},
        {"source files", data->shares > 1 ? data->file_digest : 0},
    };
    for (size_t i = 0; i < sizeof traits / sizeof *traits; i++) {
        bool same;
        const mbopt_status status =
            mbopt_ranks_compare(ranks, &traits[i].value, sizeof traits[i].value, &same);
        if (status)
            return status;
        if (!same)
            return mbopt_fail(MBOPT_ERR_DATA,
                              "%s: the ranks' rows differ in their %s; give every rank the same "
                              "file, of which each then reads its share",
                              data->name, traits[i].name);
    }
    return MBOPT_OK;
}

mbopt_status mbopt_place_share(mbopt_ranks *ranks, mbopt_problem *problem)
{
    int64_t counts[] = {problem->rows.count, mbopt_entry_count(&problem->rows)}, before[2];
    const mbopt_status status = mbopt_ranks_scan(ranks, counts, before, 2);
    problem->ranks = ranks;
    problem->first_row = before[0];
    problem->all_rows = counts[0];
    problem->all_entries = counts[1];
    if (status || counts[0] <= MBOPT_MAX_ROWS)
        return status;
    return mbopt_fail(MBOPT_ERR_DATA,
                      "the ranks have %" PRId64 " rows between them, past the limit of %" PRId64,
                      counts[0], MBOPT_MAX_ROWS);
}

mbopt_status mbopt_agree_on_start(mbopt_ranks *ranks, const mbopt_model *model)
{
    bool same;
    const mbopt_status status = mbopt_ranks_compare(
        ranks, model->trained, model->outputs * (model->features + 1) * sizeof(float), &same);
    return status || same
               ? status
               : mbopt_fail(MBOPT_ERR_USAGE, "the ranks start from different models or weights");
}
