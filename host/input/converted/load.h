/* Reads a file from mbopt_data_convert(), and trusts none of it. */
#pragma once

#include "input/sink.h"
#include "input/stream.h"

/* The stream is of a plain file. Without a sink, the rows come out as the options ask, and are
 * otherwise stored as in the file. After a failure, what `data` holds is still its to free. */
mbopt_status mbopt_converted_load(const mbopt_stream *stream, const mbopt_read_options *options,
                                  const mbopt_sink *sink, mbopt_data *data);
