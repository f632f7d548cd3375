/* A caller's rows in CSR form. */
#pragma once

#include "data/data.h"

/* Checks the arrays in data->rows, and replaces them with a copy of the data's own unless they are
 * on the host and in the form that mbopt_rows promises. After a failure, free the data. */
mbopt_status mbopt_csr_adopt(mbopt_data *data, mbopt_memory memory);
