/* Reads LIBSVM files. */
#pragma once

#include "input/sink.h"
#include "input/stream.h"

/* Fills `data` with sparse rows and their labels. After a failure, what it holds is still its to
 * free. */
mbopt_status mbopt_libsvm_read(mbopt_stream *stream, const mbopt_read_options *options,
                               const mbopt_sink *sink, mbopt_data *data);

/* Reads one label per line, which is LIBSVM without features. `holder` gets them. */
mbopt_status mbopt_libsvm_read_labels(mbopt_stream *stream, int threads, const mbopt_sink *sink,
                                      mbopt_data *holder);
