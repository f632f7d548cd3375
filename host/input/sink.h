/* Where a reader hands over its rows, a batch at a time, when a file is streamed. A reader that is
 * given no sink keeps them all. */
#pragma once

#include "data/storage.h"

typedef struct {
    mbopt_batch_visitor *visit;
    void *context;
    mbopt_storage storage;
    mbopt_element_type element; /* auto leaves each batch as it was read */
} mbopt_sink;

/* Shows the rows of `data` to the visitor, if there are any, and leaves it with none. */
static inline mbopt_status mbopt_sink_take(const mbopt_sink *sink, mbopt_data *data)
{
    if (data->rows.count == 0)
        return MBOPT_OK;
    const mbopt_element_type type = sink->element || sink->storage == MBOPT_STORAGE_SPARSE
                                        ? sink->element
                                        : mbopt_data_element(data);
    mbopt_status status = mbopt_data_store(data, sink->storage, type);
    if (status == MBOPT_OK)
        status = sink->visit(data, sink->context);
    data->rows_before += data->rows.count;
    data->rows = (mbopt_rows){0};
    mbopt_row_arrays_free(&data->owned);
    return status;
}
