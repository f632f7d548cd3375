/* One share of a file's rows, for one of several processes. */
#pragma once

#include "input/source.h"

/* The caller frees *data, even after a failure. */
mbopt_status mbopt_share_read(mbopt_sources *sources, const mbopt_read_options *options,
                              mbopt_data **data);
