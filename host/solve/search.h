/* The line search of a quasi-Newton step. */
#pragma once

#include "solve/pairs.h"

/* Looks down the pairs' direction for a lower point, and leaves it in the walk's `trial`.
 * `lengths`, one for each output, come in as the first to try, and go out as the next search's. */
mbopt_status mbopt_search(mbopt_walk *walk, const mbopt_pairs *pairs, double *lengths, bool *found);
