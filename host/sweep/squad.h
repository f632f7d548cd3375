/* A squad is a cohort of the sweep's runs, with their curves and snapshots. */
#pragma once

#include "sweep/study.h"
#include "train/stopping.h"

/* The seeds of one rate that have arrived, in whichever squads. */
typedef struct {
    int count;
    int64_t slowest;
} mbopt_arrived;

typedef struct {
    mbopt_cell *cell;
    mbopt_arrived *arrived;
    mbopt_sweep_run *run; /* then its copies, where no seed can make a difference */
    int worker, slot;     /* who takes it, and its place in that one's share */
    double *objectives;   /* at the squad's points */
    bool *exact;
    int arrival;   /* the first point known to be at or below the target, or INT_MAX */
    bool counted;  /* among those that have arrived */
    bool given_up; /* it is to end at the next point */
    int end;       /* the point at which it ends, once that is behind it; else INT_MAX */
    mbopt_validation validation; /* there */

    /* Only its worker has these. */
    double checked;    /* the objective at its latest check for convergence */
    double bend_ratio; /* true over estimated, at the last exact point before those pending */
    int bend_point;    /* that point, or 0 if there has been none */
} mbopt_member;

typedef struct {
    mbopt_cohort cohort;
    const mbopt_cell *model; /* one of its cells, which all have the same plan but for the tuning */
    mbopt_member *members;   /* [seeds][tunings] */
    int member_count, copies;
    mbopt_cohort share; /* the members that this worker takes */
    int own_count;      /* of those, which may be none */

    /* The points at which objectives are taken, from step 0. */
    int64_t *steps;
    double *epochs;
    int points;         /* it ends at the last of these, which may come closer */
    int shedding_point; /* where those that were last given up end, or 0 */

    /* Points from `measured` to `reached` are pending: they have snapshots, but no objectives. */
    int measured, reached;
    int window;       /* the most that can be */
    int lap_end;      /* what `reached` is to be after this lap */
    float *snapshots; /* of the share */
    int64_t steps_taken;
} mbopt_squad;

MBOPT_INLINE bool mbopt_member_has_ended(const mbopt_member *member)
{
    return member->run->curve != NULL;
}

/* Whether it is this worker's, and has not ended. */
MBOPT_INLINE bool mbopt_member_is_in_hand(const mbopt_study *study, const mbopt_member *member)
{
    return member->worker == study->crew.self && !mbopt_member_has_ended(member);
}

/* Whether it has taken all its steps. Its last points may still be pending. */
MBOPT_INLINE bool mbopt_squad_is_over(const mbopt_squad *squad)
{
    return squad->reached == squad->points;
}

/* The most points that a squad holds snapshots of, unless it keeps them all. */
enum { MBOPT_WINDOW = 8 };

/* Forms squads of all the rates that have no runs yet, each small enough for a wave. */
mbopt_status mbopt_squads_form(mbopt_study *study, mbopt_squad **squads, int *count);

/* What a squad needs while it is in a wave, on all the workers together. */
int64_t mbopt_squad_bytes(const mbopt_study *study, const mbopt_squad *squad);

int64_t mbopt_snapshot_bytes(const mbopt_study *study, int64_t runs, int points);
void mbopt_squad_drop_snapshots(const mbopt_study *study, mbopt_squad *squad);

MBOPT_INLINE float *mbopt_snapshot(const mbopt_study *study, const mbopt_squad *squad, int point,
                                   int64_t slot)
{
    const int64_t place = (int64_t)(point - squad->measured) * squad->own_count + slot;
    return squad->snapshots + place * mbopt_weight_count(study->problem);
}

/* Whether `train` would look for convergence at this point. */
bool mbopt_squad_checks_at(const mbopt_squad *squad, int point);

/* Gives every worker what the others have found at the squads' pending points. */
mbopt_status mbopt_squads_share(mbopt_study *study, mbopt_squad *const *squads, int count);
