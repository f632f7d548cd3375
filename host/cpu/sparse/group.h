/* A group is the runs of one seed that a thread, or a team of threads, steps together. */
#pragma once

#include "cpu/place.h"
#include "cpu/pool.h"
#include "cpu/sparse/passes.h"

typedef struct {
    const mbopt_sparse_kernels *kernels;
    mbopt_sparse_model model;
    int64_t steps; /* taken so far */
    mbopt_group_place place;

    int team_size;
    int64_t *bounds;               /* of the members' features */
    mbopt_sparse_scratch *scratch; /* one each; between calls, the first one's copies count */
    mbopt_arrivals *arrivals;
    mbopt_pool pool;

    /* Only for svrg's snapshots, as the host lays them out. */
    mbopt_sparse_passes passes;
    float *snapshot, *full_gradient;
    double *means; /* the gradients, and then the losses */
} mbopt_sparse_group;

/* Opens group `index` of the cohort. Close it even after a failure. */
mbopt_status mbopt_sparse_group_open(const mbopt_problem *problem, const mbopt_cohort *cohort,
                                     const mbopt_sparse_grouping *grouping, int index,
                                     const mbopt_cpu_kernels *kernels, mbopt_sparse_group *group);

void mbopt_sparse_group_close(mbopt_sparse_group *group);

/* Takes the group's part in a leg. Without snapshots, returns whether its weights are finite. */
bool mbopt_sparse_group_run(mbopt_sparse_group *group, const mbopt_leg *leg);
