/* mbopt_data_read: sends each file to the reader of its format, and pairs rows with labels. */
#include <inttypes.h>

#include "core/error.h"
#include "data/labels.h"
#include "data/weights.h"
#include "input/array.h"
#include "input/csv/csv.h"
#include "input/format.h"
#include "input/libsvm.h"
#include "input/read_options.h"
#include "model/model.h"

/* A file that has been read up to its contents. */
typedef struct {
    mbopt_stream *stream; /* NULL if there is no such file */
    mbopt_format format;
    mbopt_array_header header; /* if it is an array */
} input_file;

static mbopt_status open_input(const char *path, const char *encoding, input_file *file)
{
    mbopt_status status = mbopt_stream_open(path, &file->stream);
    if (status == MBOPT_OK)
        status = mbopt_format_detect(&file->stream, encoding, &file->format);
    if (status != MBOPT_OK || !mbopt_format_is_array(file->format))
        return status;
    return file->format == MBOPT_FORMAT_NPY ? mbopt_npy_read_header(file->stream, &file->header)
                                            : mbopt_idx_read_header(file->stream, &file->header);
}

static bool is_table(mbopt_format format, const mbopt_read_options *options)
{
    if (format == MBOPT_FORMAT_ONE_COLUMN &&
        (options->model ? options->model->recipe != NULL : options->labels_path != NULL))
        return true;
    return format == MBOPT_FORMAT_CSV || (options->separator && !mbopt_format_is_array(format));
}

static mbopt_status read_rows(const input_file *file, const mbopt_read_options *options,
                              const mbopt_sink *sink, mbopt_data *data)
{
    mbopt_read_options settled = *options;
    const mbopt_data *like = options->like;
    mbopt_model shape;
    if (like) {
        shape = (mbopt_model){.features = like->rows.features,
                              .index_base = like->index_base,
                              .recipe = like->recipe};
        settled.model = &shape;
    }
    if (like && like->recipe) /* it has the answers, and this file may number its columns anew */
        settled.label_column = settled.ignore_columns = settled.text_columns = NULL;
    data->threads = options->threads;
    if (is_table(file->format, &settled))
        return mbopt_csv_read(file->stream, &settled, sink, data);
    const char *flag = mbopt_read_options_table_flag(&settled);
    if (flag && !like)
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "%s does not look like CSV, so --%s does not apply; if it is CSV, give "
                          "its --separator",
                          data->name, flag);
    return mbopt_format_is_array(file->format)
               ? mbopt_array_read_rows(file->stream, &file->header, &settled, sink, data)
               : mbopt_libsvm_read(file->stream, &settled, sink, data);
}

static mbopt_status read_column(const input_file *file, int threads, mbopt_labels **labels)
{
    if (file->format == MBOPT_FORMAT_CSV)
        return mbopt_fail(MBOPT_ERR_DATA, "%s looks like a table, and not like one label a line",
                          file->stream->name);
    return mbopt_format_is_array(file->format)
               ? mbopt_array_read_labels(file->stream, &file->header, labels)
               : mbopt_libsvm_read_labels(file->stream, threads, labels);
}

static mbopt_status read_weights(const input_file *file, int threads, mbopt_data *data)
{
    mbopt_labels *numbers = NULL;
    mbopt_status status = read_column(file, threads, &numbers);
    if (status == MBOPT_OK)
        status = mbopt_weights_from_labels(numbers, data);
    else
        mbopt_set_error("%s (weights are read as labels are, one number a row)",
                        mbopt_last_error());
    mbopt_labels_free(numbers);
    return status;
}

static mbopt_status read_labels(const input_file *file, int threads, mbopt_data *data)
{
    if (data->labels)
        return mbopt_fail(MBOPT_ERR_USAGE, "%s has labels of its own; leave out --labels",
                          data->name);
    const mbopt_status status = read_column(file, threads, &data->labels);
    if (status != MBOPT_OK || data->labels->count == data->rows.count)
        return status;
    return mbopt_fail(MBOPT_ERR_DATA, "%s has %" PRId64 " rows, but %s has %" PRId64 " labels",
                      data->name, data->rows.count, file->stream->name, data->labels->count);
}

/* With a sink, *data is left with no rows. The caller frees it, even after a failure. */
static mbopt_status read_files(const char *path, const mbopt_read_options *options,
                               const mbopt_sink *sink, mbopt_data **data)
{
    /* All are opened first, so that a wrong path does not wait for a long read. */
    input_file rows = {0}, labels = {0}, weights = {0};
    mbopt_status status = open_input(path, options->encoding, &rows);
    if (status == MBOPT_OK && options->labels_path)
        status = open_input(options->labels_path, options->encoding, &labels);
    if (status == MBOPT_OK && options->weights_path)
        status = open_input(options->weights_path, options->encoding, &weights);
    if (status == MBOPT_OK)
        status = mbopt_data_create(rows.stream->name, data);
    if (status == MBOPT_OK)
        status = read_rows(&rows, options, sink, *data);
    if (status == MBOPT_OK && !sink && !options->like && options->map == MBOPT_MAP_YES &&
        !(*data)->rows.is_mapped)
        status = mbopt_fail(MBOPT_ERR_USAGE,
                            "%s cannot be mapped as it is; run mbopt convert on it first",
                            (*data)->name);
    if (status == MBOPT_OK)
        (*data)->file_rows = (*data)->rows.count;
    if (status == MBOPT_OK && labels.stream)
        status = read_labels(&labels, options->threads, *data);
    if (status == MBOPT_OK && weights.stream)
        status = read_weights(&weights, options->threads, *data);
    if (status == MBOPT_OK)
        status = sink ? mbopt_sink_take(sink, *data)
                      : mbopt_data_store(*data, options->storage, options->element);
    mbopt_stream_close(rows.stream);
    mbopt_stream_close(labels.stream);
    mbopt_stream_close(weights.stream);
    return status;
}

static bool is_piped(const char *path)
{
    return path && strcmp(path, "-") == 0;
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
    if (is_piped(path) + is_piped(options.labels_path) + is_piped(options.weights_path) > 1)
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "only one of rows, labels and weights can come from standard input");
    status = read_files(path, &options, NULL, data);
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
    options.labels_path = options.weights_path = NULL;
    mbopt_data *data = NULL;
    status = read_files(path, &options,
                        &(mbopt_sink){visit, context, options.storage, options.element}, &data);
    mbopt_data_free(data);
    return status;
}
