/* Which of a cohort's runs a group has, whatever its rows. */
#pragma once

#include "train/backend.h"

typedef struct {
    mbopt_method method; /* with its own seed */
    int first_tuning, runs, cohort_tunings;
    int64_t first_run, cohort_runs;
} mbopt_group_place;

MBOPT_INLINE mbopt_group_place mbopt_group_place_of(const mbopt_cohort *cohort, int groups_per_seed,
                                                    int index)
{
    const int64_t seed = index / groups_per_seed, part = index % groups_per_seed;
    const int64_t tunings = cohort->tuning_count, first = tunings * part / groups_per_seed;
    mbopt_group_place place = {cohort->method,
                               (int)first,
                               (int)(tunings * (part + 1) / groups_per_seed - first),
                               cohort->tuning_count,
                               seed * tunings + first,
                               cohort->seeds * tunings};
    place.method.sampler.seed += seed;
    return place;
}

/* Where the group's runs, of `run_size` weights each, go in a leg's snapshot. */
MBOPT_INLINE float *mbopt_group_snapshot(const mbopt_group_place *place, const mbopt_leg *leg,
                                         int stop, int64_t run_size)
{
    return leg->snapshots + (stop * place->cohort_runs + place->first_run) * run_size;
}

typedef struct {
    int64_t seeds, runs;
} mbopt_cohort_totals;

MBOPT_INLINE mbopt_cohort_totals mbopt_add_up_cohorts(const mbopt_cohort *cohorts, int count)
{
    mbopt_cohort_totals totals = {0, 0};
    for (int i = 0; i < count; i++) {
        totals.seeds += cohorts[i].seeds;
        totals.runs += (int64_t)cohorts[i].seeds * cohorts[i].tuning_count;
    }
    return totals;
}
