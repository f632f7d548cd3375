/* Shorthand for tests that run on three ranks. Every rank makes all the rows, and wraps its share.
 */
#pragma once

#include "support/harness.h"
#include "train/sparse_table.h"

/* Starts MPI, runs the tests, and returns main's exit status. */
int run_suite_on_ranks(const char *name, CU_TestInfo *tests);

/* The first `count` of the three, or NULL on the others. */
mbopt_ranks *first_ranks(int count);

/* This rank's rows of the table; all of them if `ranks` is NULL. The shares differ in size. */
mbopt_data *share_of(const sparse_table *data, bool sparse, const mbopt_ranks *ranks);

/* The largest difference in a trained weight, over the largest weight. */
double distance_between(const mbopt_model *a, const mbopt_model *b);
