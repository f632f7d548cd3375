#include "input/libsvm.h"

#include <inttypes.h>

#include "core/error.h"
#include "input/dense_builder.h"
#include "input/libsvm_parser.h"

typedef mbopt_status row_sink(void *context, const mbopt_sparse_row *row);

static mbopt_status read_rows(mbopt_stream *stream, row_sink *take, void *context,
                              mbopt_labels **labels)
{
    mbopt_status status = mbopt_labels_create(stream->name, "line", labels);
    mbopt_libsvm_parser parser = {.stream = stream, .labels = *labels, .line = 1};
    while (status == MBOPT_OK) {
        mbopt_sparse_row row;
        status = mbopt_libsvm_next_row(&parser, &row);
        if (status != MBOPT_OK || !row.line)
            break;
        status = take(context, &row);
    }
    mbopt_libsvm_parser_free(&parser);
    return status;
}

static mbopt_status store_row(void *builder, const mbopt_sparse_row *row)
{
    return mbopt_dense_builder_add(builder, row);
}

mbopt_status mbopt_libsvm_read(mbopt_stream *stream, const mbopt_model *model, mbopt_data *data)
{
    mbopt_dense_builder builder = mbopt_dense_builder_start(stream->name, model);
    mbopt_status status = read_rows(stream, store_row, &builder, &data->labels);
    if (status == MBOPT_OK)
        status = mbopt_dense_builder_finish(&builder, data);
    mbopt_dense_builder_free(&builder);
    if (status == MBOPT_OK && data->labels->count == 0) {
        mbopt_labels_free(data->labels);
        data->labels = NULL;
    }
    return status;
}

static mbopt_status refuse_features(void *name, const mbopt_sparse_row *row)
{
    if (row->count == 0)
        return MBOPT_OK;
    return mbopt_fail(MBOPT_ERR_DATA,
                      "%s: line %" PRId64 " has features; a file of labels has one label per line",
                      (const char *)name, row->line);
}

mbopt_status mbopt_libsvm_read_labels(mbopt_stream *stream, mbopt_labels **labels)
{
    return read_rows(stream, refuse_features, stream->name, labels);
}
