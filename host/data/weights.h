/* The weights of a data set's rows. */
#pragma once

#include "data/data.h"

/* For some of the weights in `source`, after `before` others. Sets *has_positive if one is. */
mbopt_status mbopt_weights_check(const char *source, const float *weights, int64_t count,
                                 int64_t before, bool *has_positive);

/* The same for numbers that were read as labels are. Free *weights even after a failure. */
mbopt_status mbopt_weights_of_numbers(const mbopt_labels *numbers, int64_t before, float **weights,
                                      bool *has_positive);

/* Once all have been checked. */
mbopt_status mbopt_weights_check_any(const char *source, bool has_positive);
