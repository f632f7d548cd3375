/* Rough times for sparse rows on the CPU, and the shapes that follow from them. */
#pragma once

#include "cpu/sparse/kernels.h"

/* The model of `runs` runs that share the rows, with no memory yet. */
mbopt_sparse_model mbopt_sparse_shape(const mbopt_problem *problem, int runs, int vector_lanes);

/* How many runs make a line as long as still costs little more than one. */
int mbopt_sparse_runs_in_line(const mbopt_problem *problem);

/* How a cohort is divided into groups: the runs of one seed that are stepped together. */
typedef struct {
    mbopt_upkeep upkeep;
    int groups_per_seed;
    int team_size;       /* threads to a group */
    double step_seconds; /* of the whole cohort, if it had the processor to itself */
} mbopt_sparse_grouping;

/* `all_seeds` counts those of every cohort that is started with this one, and its own. */
mbopt_sparse_grouping mbopt_sparse_grouping_choose(const mbopt_problem *problem,
                                                   const mbopt_cohort *cohort, mbopt_upkeep upkeep,
                                                   int64_t all_seeds, int threads);

/* Writes the first feature of each of `members`, and then the end, so that they have equal work. */
void mbopt_sparse_share_features(const mbopt_sparse_model *model, const mbopt_method *method,
                                 int members, int64_t *bounds);
