/* The exact optimum of a small problem with one output, by Newton's method in float64. */
#pragma once

#include "train/reference.h"

/* The options must give l2. A hinge or an l1 is smoothed less and less, so the result is a true
 * objective a few parts in a million above the optimum. */
double exact_optimum(const table *data, const mbopt_options *options);

/* The objective of a model, in float64. */
double objective_of(const table *data, const mbopt_options *options, const mbopt_model *model);
