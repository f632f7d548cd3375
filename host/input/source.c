#include "input/source.h"

#include <inttypes.h>

#include "input/array.h"
#include "input/converted/load.h"
#include "input/csv/csv.h"
#include "input/libsvm.h"
#include "input/read_options.h"
#include "model/model.h"

static mbopt_status read_head(mbopt_source *source)
{
    const mbopt_status status =
        mbopt_format_detect(&source->stream, source->encoding, &source->format);
    if (status != MBOPT_OK || !mbopt_format_is_array(source->format))
        return status;
    return (source->format == MBOPT_FORMAT_NPY ? mbopt_npy_read_header : mbopt_idx_read_header)(
        source->stream, &source->header);
}

mbopt_status mbopt_source_rewind(mbopt_source *source)
{
    const mbopt_status status = mbopt_stream_rewind(&source->stream);
    return status == MBOPT_OK ? read_head(source) : status;
}

/* Some formats are read out of order, which takes a plain file. */
static mbopt_status make_plain(mbopt_source *source)
{
    mbopt_status status = MBOPT_OK;
    if (mbopt_stream_can_rewind(source->stream) && mbopt_stream_bytes_left(source->stream) >= 0)
        return status;
    if (mbopt_stream_position(source->stream) > 0)
        status = mbopt_stream_rewind(&source->stream);
    if (status == MBOPT_OK)
        status = mbopt_stream_spool(&source->stream);
    return status == MBOPT_OK ? read_head(source) : status;
}

static mbopt_status open_source(const char *path, const mbopt_read_options *options, bool spools,
                                mbopt_source *source)
{
    if (!path)
        return MBOPT_OK;
    source->encoding = options->encoding;
    mbopt_status status = mbopt_stream_open(path, &source->stream);
    if (status != MBOPT_OK)
        return status;
    const bool is_pipe = !mbopt_stream_can_rewind(source->stream);
    if (is_pipe && options->shares > 1)
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "%s can be read only once, so several processes cannot share it; save "
                          "it as a file, or run mbopt convert on it",
                          source->stream->name);
    if (is_pipe && spools)
        status = mbopt_stream_spool(&source->stream);
    if (status == MBOPT_OK)
        status = read_head(source);
    if (status != MBOPT_OK)
        return status;
    return source->format == MBOPT_FORMAT_CONVERTED || (spools && source->header.is_fortran)
               ? make_plain(source)
               : MBOPT_OK;
}

static bool is_piped(const char *path)
{
    return path && strcmp(path, "-") == 0;
}

mbopt_status mbopt_sources_open(const char *path, const mbopt_read_options *options, bool spools,
                                mbopt_sources *sources)
{
    *sources = (mbopt_sources){0};
    if (is_piped(path) + is_piped(options->labels_path) + is_piped(options->weights_path) > 1)
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "only one of rows, labels and weights can come from standard input");
    const char *paths[] = {path, options->labels_path, options->weights_path};
    mbopt_source *each[] = {&sources->rows, &sources->labels, &sources->weights};
    mbopt_status status = MBOPT_OK;
    for (size_t i = 0; i < sizeof paths / sizeof *paths && status == MBOPT_OK; i++)
        status = open_source(paths[i], options, spools, each[i]);
    return status;
}

void mbopt_sources_close(mbopt_sources *sources)
{
    mbopt_stream_close(sources->rows.stream);
    mbopt_stream_close(sources->labels.stream);
    mbopt_stream_close(sources->weights.stream);
}

static bool is_table(mbopt_format format, const mbopt_read_options *options)
{
    if (format == MBOPT_FORMAT_ONE_COLUMN &&
        (options->model ? options->model->recipe != NULL : options->labels_path != NULL))
        return true;
    return format == MBOPT_FORMAT_CSV || (options->separator && mbopt_format_is_text(format));
}

static mbopt_status read_format(const mbopt_source *file, const mbopt_read_options *options,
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
    if (flag && !like && file->format == MBOPT_FORMAT_CONVERTED)
        return mbopt_fail(MBOPT_ERR_USAGE, "%s has been converted, so --%s no longer applies",
                          data->name, flag);
    if (flag && !like)
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "%s does not look like CSV, so --%s does not apply; if it is CSV, give "
                          "its --separator",
                          data->name, flag);
    if (file->format == MBOPT_FORMAT_CONVERTED)
        return mbopt_converted_load(file->stream, &settled, sink, data);
    return mbopt_format_is_array(file->format)
               ? mbopt_array_read_rows(file->stream, &file->header, &settled, sink, data)
               : mbopt_libsvm_read(file->stream, &settled, sink, data);
}

mbopt_status mbopt_source_read_rows(const mbopt_source *source, const mbopt_read_options *options,
                                    const mbopt_sink *sink, mbopt_data *data)
{
    const mbopt_status status = read_format(source, options, sink, data);
    if (status == MBOPT_OK && !sink && !data->file_rows)
        data->file_rows = data->rows.count;
    return status == MBOPT_OK && sink ? mbopt_sink_take(sink, data) : status;
}

mbopt_status mbopt_source_read_column(const mbopt_source *source, int threads,
                                      const mbopt_sink *sink, mbopt_data *holder)
{
    if (source->format == MBOPT_FORMAT_CSV || source->format == MBOPT_FORMAT_CONVERTED)
        return mbopt_fail(MBOPT_ERR_DATA, "%s looks like a table, and not like one label a line",
                          source->stream->name);
    const mbopt_status status =
        mbopt_format_is_array(source->format)
            ? mbopt_array_read_labels(source->stream, &source->header, sink, holder)
            : mbopt_libsvm_read_labels(source->stream, threads, sink, holder);
    return status == MBOPT_OK && sink ? mbopt_sink_take_labels(sink, holder) : status;
}

mbopt_status mbopt_check_unlabelled(const mbopt_data *data)
{
    return data->labels ? mbopt_fail(MBOPT_ERR_USAGE,
                                     "%s has labels of its own; leave out --labels", data->name)
                        : MBOPT_OK;
}

mbopt_status mbopt_check_column_length(const mbopt_data *data, const mbopt_source *source,
                                       int64_t count, const char *what)
{
    if (count == data->file_rows)
        return MBOPT_OK;
    return mbopt_fail(MBOPT_ERR_DATA, "%s has %" PRId64 " rows, but %s has %" PRId64 " %s",
                      data->name, data->file_rows, source->stream->name, count, what);
}
