/* The weights of a data set's rows. */
#pragma once

#include "data/data.h"

/* As mbopt_data_set_weights(), for numbers that were read as labels are. */
mbopt_status mbopt_weights_from_labels(const mbopt_labels *numbers, mbopt_data *data);
