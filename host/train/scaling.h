/* The shift and scale of each column. The data itself is never rewritten. */
#pragma once

#include "data/bystander.h"
#include "data/data.h"
#include "train/backend.h"

enum { MBOPT_COLUMNS_AT_ONCE = 1024 };

/* For at most that many columns, as the problem's rows show them. Under ranks they first take in
 * what the others' rows show. */
mbopt_status mbopt_scale_columns(const mbopt_problem *problem, const mbopt_options *options,
                                 mbopt_column *columns, int count, float *shift, float *scale);

/* Fills one shift and one scale per feature of dense rows. A value that is not finite is an error.
 */
mbopt_status mbopt_scaling_find(const mbopt_data *data, const mbopt_problem *problem,
                                const mbopt_options *options, mbopt_bystander bystander,
                                float *shift, float *scale);
