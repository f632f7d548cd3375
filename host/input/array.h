/* Reads the numbers that follow a .npy or IDX header. The first dimension counts the rows. */
#pragma once

#include "input/array_header.h"
#include "input/sink.h"

/* Fills the rows of `data`. After a failure, what it holds is still its to free. */
mbopt_status mbopt_array_read_rows(mbopt_stream *stream, const mbopt_array_header *header,
                                   const mbopt_read_options *options, const mbopt_sink *sink,
                                   mbopt_data *data);

/* Fills the labels of `holder`, which are the caller's to free even after a failure. */
mbopt_status mbopt_array_read_labels(mbopt_stream *stream, const mbopt_array_header *header,
                                     const mbopt_sink *sink, mbopt_data *holder);
