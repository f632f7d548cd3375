/* Moves some of a data set's rows, with their labels, to a new one. */
#pragma once

#include "data/data.h"

/* For labelled rows in host memory, of which some but not all are `chosen`. Both sets keep their
 * order. Rows that the data owns close up in place, and a caller's or a file's are copied. A
 * failure changes nothing. */
mbopt_status mbopt_data_move_rows(mbopt_data *data, const bool *chosen, mbopt_data **moved);
