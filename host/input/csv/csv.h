/* Reads CSV files, and other tables of text. */
#pragma once

#include "input/sink.h"
#include "input/stream.h"

/* Fills `data` with rows, their recipe and any labels. After a failure, what it holds is still its
 * to free. */
mbopt_status mbopt_csv_read(mbopt_stream *stream, const mbopt_read_options *options,
                            const mbopt_sink *sink, mbopt_data *data);
