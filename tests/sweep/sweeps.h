/* Shorthand for tests of sweeps. */
#pragma once

#include "support/harness.h"
#include "train/fit.h"

#define SET_LIST(grid, list, count, array)                                                         \
    ((grid).list = (array), (grid).count = sizeof(array) / sizeof *(array))

/* Ends the test if the sweep fails. */
mbopt_sweep_result *sweep(const table *data, const mbopt_options *options, const mbopt_grid *grid);

/* A run, and the branches of the tree that lead to it. */
typedef struct {
    const mbopt_sweep_series *series;
    const mbopt_sweep_batch *batch;
    const mbopt_sweep_rate *rate;
    const mbopt_sweep_run *run;
} leaf;

/* The `index`-th run of the tree; past the last, `run` is NULL. */
leaf leaf_at(const mbopt_sweep_result *result, int index);

/* `options`, with what sets this run apart. */
mbopt_options options_of(const leaf *at, const mbopt_options *options);

/* What mbopt_train() ends at; NaN if it diverges. */
double trained_objective(const table *data, const mbopt_options *options);

/* The two have the same runs and arrivals, and their figures differ by no more than rounding. */
void assert_same_runs(const mbopt_sweep_result *a, const mbopt_sweep_result *b);

/* Each of this many workers took some of the runs. */
void assert_all_worked(const mbopt_sweep_result *result, int workers);

/* For on_progress, with an int as its context. */
bool stop_at_nth_call(const mbopt_progress *progress, void *calls_left);
