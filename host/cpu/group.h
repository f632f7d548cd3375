/* A group is the runs of one seed that a thread, or a team of threads, steps together. */
#pragma once

#include "cpu/place.h"
#include "cpu/team.h"

/* How a cohort is divided into groups. */
typedef struct {
    int groups_per_seed;
    mbopt_team_plan team; /* of each group */
    double step_seconds;  /* of the whole cohort, if it had the processor to itself */
} mbopt_grouping;

/* `all_seeds` counts those of every cohort that is started with this one, and its own. */
mbopt_grouping mbopt_grouping_choose(const mbopt_problem *problem, const mbopt_cohort *cohort,
                                     int64_t all_seeds, int threads);

/* How many of `count` cohorts, from the first, should form a convoy; at least 1. */
int mbopt_convoy_length(const mbopt_problem *problem, const mbopt_cohort *cohorts, int count,
                        int64_t all_seeds, int threads);

typedef struct {
    mbopt_workspace workspace;
    mbopt_group_place place;
    mbopt_team_plan team;

} mbopt_group;

/* Opens group `index` of the cohort. After a failure there is nothing to close. */
mbopt_status mbopt_group_open(const mbopt_problem *problem, const mbopt_cohort *cohort,
                              const mbopt_grouping *grouping, int index,
                              const mbopt_options *options, mbopt_group *group);

/* Leaves out, for good, the runs that the leg has no more use for. Returns whether any remain. */
bool mbopt_group_shed(mbopt_group *group, const mbopt_leg *leg);

/* Each takes its groups' part in their legs. A group is always run by the same one of the two. */
void mbopt_group_run(const mbopt_group *group, const mbopt_leg *leg);
void mbopt_convoy_run(const mbopt_group *const *groups, const mbopt_leg *const *legs, int count);

bool mbopt_group_is_finite(const mbopt_group *group);
