#include "input/sink.h"

#include <stdlib.h>

#include "data/labels.h"

mbopt_status mbopt_sink_make_labels(const mbopt_sink *sink, const char *source, const char *unit,
                                    mbopt_labels **labels)
{
    if (!sink || sink->findings)
        return mbopt_labels_create(source, unit, labels);
    return sink->whole && sink->whole->labels
               ? mbopt_labels_create_like(sink->whole->labels, 1, labels)
               : MBOPT_OK;
}

static mbopt_status store(const mbopt_sink *sink, mbopt_data *data)
{
    const mbopt_element_type type = sink->element || sink->storage == MBOPT_STORAGE_SPARSE
                                        ? sink->element
                                        : mbopt_data_element(data);
    return mbopt_data_store(data, sink->storage, type);
}

mbopt_status mbopt_sink_take(const mbopt_sink *sink, mbopt_data *data)
{
    if (data->rows.count == 0)
        return MBOPT_OK;
    mbopt_status status = mbopt_sink_is_pass(sink) ? MBOPT_OK : store(sink, data);
    if (status == MBOPT_OK)
        status = sink->visit(data, sink->context);
    data->rows_before += data->rows.count;
    data->rows = (mbopt_rows){0};
    mbopt_row_arrays_free(&data->owned);
    free(data->weights);
    data->weights = NULL;
    if (data->labels)
        data->labels->count = 0;
    return status;
}

mbopt_status mbopt_sink_take_labels(const mbopt_sink *sink, mbopt_data *holder)
{
    holder->rows.count = holder->labels->count;
    return mbopt_sink_take(sink, holder);
}

void mbopt_sink_mark(const mbopt_sink *sink, const mbopt_stream *stream, int64_t line)
{
    if (sink->findings)
        sink->findings->latest = (mbopt_bookmark){mbopt_stream_position(stream), .line = line};
}

bool mbopt_sink_skip_ahead(const mbopt_sink *sink, mbopt_stream *stream, int64_t *line,
                           mbopt_data *data)
{
    if (!sink || !sink->start.position)
        return false;
    mbopt_stream_skip(stream, sink->start.position - mbopt_stream_position(stream));
    *line = sink->start.line;
    data->rows_before = sink->start.rows;
    return true;
}
