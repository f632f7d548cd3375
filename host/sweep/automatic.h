/* All that a sweep knows of `--optimizer auto`. Its method is its own affair, so its runs cannot
 * keep in step: each goes alone through the loop that `train` uses, and reports its own curve. */
#pragma once

#include "sweep/study.h"

bool mbopt_auto_is_listed(const mbopt_grid *grid);
bool mbopt_auto_is_all(const mbopt_grid *grid);

/* Whether a grid, as it was given, varies the penalty and names no method. */
bool mbopt_auto_is_implied(const mbopt_options *options, const mbopt_grid *grid);

/* With a rate given, `auto` only stands for Adam. */
bool mbopt_auto_is_asked(const mbopt_options *options);

/* Trains with the default method. If that fails to descend, the result is the zero weights. */
mbopt_status mbopt_auto_reference(mbopt_study *study, const mbopt_problem *problem,
                                  mbopt_session *session, double l2, float *weights,
                                  mbopt_summary *summary);

/* Takes the runs of the cells that go alone, until the caller stops the sweep. They need no
 * target, and may show their goals where the optimum is. */
mbopt_status mbopt_auto_take_runs(mbopt_study *study);

/* Once the goals have targets: when each of those runs arrived, in steps and in seconds. */
mbopt_status mbopt_auto_find_arrivals(mbopt_study *study);
