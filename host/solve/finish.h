/* The full-batch part of `auto`: quasi-Newton steps, until the gap to the optimum is under --tol.
 */
#pragma once

#include "train/record.h"

/* Goes on from the record's latest point, which is at `weights`, and leaves the last ones there.
 * If they are no better than zeros, it starts from zeros. */
mbopt_status mbopt_finish(mbopt_record *record, float *weights);
