/* mbopt_data_read and mbopt_data_stream: pair a file's rows with their labels and weights. */
#include "data/labels.h"
#include "input/read_options.h"
#include "input/share.h"
#include "input/survey.h"

static mbopt_status read_labels(const mbopt_source *source, int threads, mbopt_data *data)
{
    mbopt_status status = mbopt_check_unlabelled(data);
    if (status == MBOPT_OK)
        status = mbopt_source_read_column(source, threads, NULL, data);
    return status ? status : mbopt_check_column_length(data, source, data->labels->count, "labels");
}

static mbopt_status read_weights(const mbopt_source *source, int threads, mbopt_data *data)
{
    mbopt_packer packer = {data->name, .wanted = {0, data->rows.count}};
    mbopt_status status = mbopt_pack_weights(source, threads, data, &packer);
    if (status == MBOPT_OK)
        status = mbopt_packer_give(&packer, data);
    mbopt_packer_free(&packer);
    return status;
}

/* In one pass. The caller frees *data, even after a failure. */
static mbopt_status read_whole(const mbopt_sources *sources, const mbopt_read_options *options,
                               mbopt_data **data)
{
    mbopt_status status = mbopt_data_create(sources->rows.stream->name, data);
    if (status == MBOPT_OK)
        status = mbopt_source_read_rows(&sources->rows, options, NULL, *data);
    if (status == MBOPT_OK && sources->labels.stream)
        status = read_labels(&sources->labels, options->threads, *data);
    if (status == MBOPT_OK && sources->weights.stream)
        status = read_weights(&sources->weights, options->threads, *data);
    if (status == MBOPT_OK && sources->rows.format != MBOPT_FORMAT_CONVERTED)
        status = mbopt_data_store(*data, options->storage, options->element);
    return status;
}

/* Validation rows take the same flags, and may well be text. */
static mbopt_status check_mapped(const mbopt_read_options *options, const mbopt_data *data)
{
    if (options->map != MBOPT_MAP_YES || options->like || data->rows.is_mapped)
        return MBOPT_OK;
    return mbopt_fail(
        MBOPT_ERR_USAGE,
        "%s cannot be mapped in the form that is needed; run mbopt convert on it first",
        data->name);
}

mbopt_status mbopt_data_read_with(const char *path, const mbopt_read_options *given,
                                  mbopt_data **data)
{
    if (data)
        *data = NULL;
    if (!path || !data)
        return mbopt_fail(MBOPT_ERR_USAGE, "mbopt_data_read: %s is NULL", path ? "data" : "path");
    mbopt_read_options options;
    mbopt_status status = mbopt_read_options_import(given, &options);
    if (status != MBOPT_OK)
        return status;
    mbopt_sources sources;
    status = mbopt_sources_open(path, &options, false, &sources);
    if (status == MBOPT_OK)
        status = options.shares > 1 ? mbopt_share_read(&sources, &options, data)
                                    : read_whole(&sources, &options, data);
    if (status == MBOPT_ERR_MEMORY && sources.rows.format != MBOPT_FORMAT_CONVERTED)
        mbopt_set_error("%s; after mbopt convert, rows need not fit in memory", mbopt_last_error());
    mbopt_sources_close(&sources);
    if (status == MBOPT_OK)
        status = check_mapped(&options, *data);
    if (status != MBOPT_OK) {
        mbopt_data_free(*data);
        *data = NULL;
    }
    return status;
}

mbopt_status mbopt_data_read(const char *path, const char *labels_path, const mbopt_model *model,
                             mbopt_data **data)
{
    mbopt_read_options options = MBOPT_READ_OPTIONS_INIT;
    options.labels_path = labels_path;
    options.model = model;
    return mbopt_data_read_with(path, &options, data);
}

mbopt_status mbopt_data_stream(const char *path, const mbopt_read_options *given,
                               mbopt_batch_visitor *visit, void *context)
{
    mbopt_read_options options;
    mbopt_status status = mbopt_read_options_import(given, &options);
    if (status != MBOPT_OK)
        return status;
    if (!path || !visit || !(options.model || options.like))
        return mbopt_fail(MBOPT_ERR_USAGE, "mbopt_data_stream needs a path, a visitor, and options "
                                           "with a model to fix the features");
    if (options.shares > 1)
        return mbopt_fail(MBOPT_ERR_USAGE, "mbopt_data_stream reads a whole file, not a share");
    options.labels_path = options.weights_path = NULL;
    const mbopt_sink sink = {visit, context, options.storage, .element = options.element};
    mbopt_data *data = NULL;
    mbopt_sources sources;
    status = mbopt_sources_open(path, &options, false, &sources);
    if (status == MBOPT_OK)
        status = mbopt_data_create(sources.rows.stream->name, &data);
    if (status == MBOPT_OK)
        status = mbopt_source_read_rows(&sources.rows, &options, &sink, data);
    mbopt_sources_close(&sources);
    mbopt_data_free(data);
    return status;
}
