/* Gradient descent with a backtracking line search. */
#pragma once

#include "train/record.h"

/* Goes on from the record's latest point, which is at `weights`, and leaves the last ones there. */
mbopt_status mbopt_descend(mbopt_record *record, float *weights);
