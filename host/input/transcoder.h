/* Turns a stream of text in another encoding into UTF-8, with iconv. */
#pragma once

#include "input/stream.h"

/* Its state comes from the function below, not from `open`. */
extern const mbopt_decoder mbopt_transcoder;

mbopt_status mbopt_transcoder_open(mbopt_stream *source, const char *encoding, void **state);
