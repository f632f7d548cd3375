/* The CPU back end, and the passes over the rows that always run on the host. */
#pragma once

#include "data/bystander.h"
#include "train/upkeep.h"

extern const mbopt_backend mbopt_cpu_backend, mbopt_cpu_sparse_backend;

enum { MBOPT_SEEDS_PER_THREAD = 4 }; /* enough to even out the threads' work */

/* A rough time for one step of a whole cohort, with as many threads as the back end would use. */
double mbopt_cpu_step_seconds(const mbopt_problem *problem, const mbopt_cohort *cohort,
                              const mbopt_options *options);

double mbopt_cpu_sparse_step_seconds(const mbopt_problem *problem, const mbopt_cohort *cohort,
                                     mbopt_upkeep upkeep, const mbopt_options *options);

void mbopt_cpu_describe(mbopt_device_info *info);

/* Fills one entry per feature of the unscaled `rows`; the mean and variance only if `moments`. */
mbopt_status mbopt_cpu_survey(const mbopt_rows *rows, const mbopt_options *options, bool moments,
                              mbopt_bystander bystander, mbopt_column *columns, bool *all_finite);

/* The mean and the largest |x|^2 among the scaled rows, the intercept's 1 included, each times its
 * row's weight. */
mbopt_status mbopt_cpu_squared_norms(const mbopt_problem *problem, const mbopt_options *options,
                                     double *mean, double *largest);

/* Writes [rows][outputs] scores under `weights`, which are [outputs][features + 1]. */
mbopt_status mbopt_cpu_scores(const mbopt_problem *problem, const mbopt_options *options,
                              const float *weights, float *scores);

/* The same for sparse rows as they are, given each output's weights and its score for an empty row.
 */
void mbopt_cpu_sparse_scores(const mbopt_rows *rows, const mbopt_options *options, int outputs,
                             const float *weights, int64_t stride, const double *origins,
                             float *scores);
