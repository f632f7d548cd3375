/* A learning rate derived from the data. */
#pragma once

#include "train/backend.h"

/* `options` has its rule, betas and penalty resolved. */
mbopt_status mbopt_derive_rate(const mbopt_problem *problem, const mbopt_method *method,
                               const mbopt_options *options, double *rate);

/* How large the scores must grow: about 1 for a classifier, else as large as the targets. */
double mbopt_score_size(const mbopt_problem *problem);
