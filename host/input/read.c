/* mbopt_data_read: sends each file to the reader of its format, and pairs rows with labels. */
#include <inttypes.h>

#include "core/error.h"
#include "core/sized.h"
#include "data/labels.h"
#include "data/storage.h"
#include "data/weights.h"
#include "input/array.h"
#include "input/format.h"
#include "input/libsvm.h"
#include "model/model.h"

/* A file that has been read up to its contents. */
typedef struct {
    mbopt_stream *stream; /* NULL if there is no such file */
    mbopt_format format;
    mbopt_array_header header; /* unless the format is LIBSVM */
} input_file;

static bool is_piped(const char *path)
{
    return path && strcmp(path, "-") == 0;
}

static mbopt_status open_input(const char *path, input_file *file)
{
    mbopt_status status = mbopt_stream_open(path, &file->stream);
    if (status == MBOPT_OK)
        status = mbopt_format_detect(file->stream, &file->format);
    if (status != MBOPT_OK || file->format == MBOPT_FORMAT_LIBSVM)
        return status;
    return file->format == MBOPT_FORMAT_NPY ? mbopt_npy_read_header(file->stream, &file->header)
                                            : mbopt_idx_read_header(file->stream, &file->header);
}

static mbopt_status read_rows(const input_file *file, const mbopt_read_options *options,
                              mbopt_data *data)
{
    mbopt_read_options settled = *options;
    const mbopt_data *like = options->like;
    const mbopt_model shape = {.features = like ? like->rows.features : 0,
                               .index_base = like ? like->index_base : 0};
    if (like)
        settled.model = &shape;
    return file->format == MBOPT_FORMAT_LIBSVM
               ? mbopt_libsvm_read(file->stream, &settled, data)
               : mbopt_array_read_rows(file->stream, &file->header, settled.model, data);
}

static mbopt_status read_column(const input_file *file, int threads, mbopt_labels **labels)
{
    return file->format == MBOPT_FORMAT_LIBSVM
               ? mbopt_libsvm_read_labels(file->stream, threads, labels)
               : mbopt_array_read_labels(file->stream, &file->header, labels);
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
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "%s is a LIBSVM file with labels of its own; leave out --labels",
                          data->name);
    const mbopt_status status = read_column(file, threads, &data->labels);
    if (status != MBOPT_OK || data->labels->count == data->rows.count)
        return status;
    return mbopt_fail(MBOPT_ERR_DATA, "%s has %" PRId64 " rows, but %s has %" PRId64 " labels",
                      data->name, data->rows.count, file->stream->name, data->labels->count);
}

void mbopt_read_options_init(mbopt_read_options *options, size_t size)
{
    const mbopt_read_options defaults = {.threads = MBOPT_AUTO};
    mbopt_sized_init(options, size, &defaults, sizeof defaults);
}

static mbopt_status import_options(const mbopt_read_options *given, mbopt_read_options *options)
{
    *options = MBOPT_READ_OPTIONS_INIT;
    const mbopt_status status = mbopt_sized_import(given, options, "MBOPT_READ_OPTIONS_INIT");
    if (status != MBOPT_OK)
        return status;
    if (options->model && options->like)
        return mbopt_fail(MBOPT_ERR_USAGE, "model and like both fix the features; set only one");
    if ((unsigned)options->storage > MBOPT_STORAGE_SPARSE)
        return mbopt_fail(MBOPT_ERR_USAGE, "storage is %d, which is not auto, dense or sparse",
                          (int)options->storage);
    if (options->threads < 1 && options->threads != MBOPT_AUTO)
        return mbopt_fail(MBOPT_ERR_USAGE, "threads is %d; it must be at least 1, or MBOPT_AUTO",
                          options->threads);
    return MBOPT_OK;
}

mbopt_status mbopt_data_read_with(const char *path, const mbopt_read_options *given,
                                  mbopt_data **data)
{
    if (data)
        *data = NULL;
    if (!path || !data)
        return mbopt_fail(MBOPT_ERR_USAGE, "mbopt_data_read: %s is NULL", path ? "data" : "path");
    mbopt_read_options options;
    mbopt_status status = import_options(given, &options);
    if (status != MBOPT_OK)
        return status;
    const char *labels_path = options.labels_path;
    if (is_piped(path) + is_piped(labels_path) + is_piped(options.weights_path) > 1)
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "only one of rows, labels and weights can come from standard input");

    /* All are opened first, so that a wrong path does not wait for a long read. */
    input_file rows = {0}, labels = {0}, weights = {0};
    status = open_input(path, &rows);
    if (status == MBOPT_OK && labels_path)
        status = open_input(labels_path, &labels);
    if (status == MBOPT_OK && options.weights_path)
        status = open_input(options.weights_path, &weights);
    if (status == MBOPT_OK)
        status = mbopt_data_create(rows.stream->name, data);
    if (status == MBOPT_OK)
        status = read_rows(&rows, &options, *data);
    if (status == MBOPT_OK && labels_path)
        status = read_labels(&labels, options.threads, *data);
    if (status == MBOPT_OK && options.weights_path)
        status = read_weights(&weights, options.threads, *data);
    if (status == MBOPT_OK)
        status = mbopt_data_store(*data, options.storage);
    mbopt_stream_close(rows.stream);
    mbopt_stream_close(labels.stream);
    mbopt_stream_close(weights.stream);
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
