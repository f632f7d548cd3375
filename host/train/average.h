/* Iterate averaging (Polyak and Juditsky 1992): on the host, from the snapshots of any back end. */
#pragma once

#include "model/stash.h"
#include "train/plan.h"

/* The iterates that count are those after `first`, first + stride, and so on to the planned end. */
typedef struct {
    int64_t first, stride, count;
    int64_t size; /* of a set of weights */
    double *sums; /* NULL if the plan averages nothing */
    int room;     /* for this many of each of the next two */
    int64_t *stops;
    float *snapshots;
} mbopt_average;

/* Close it even after a failure. */
mbopt_status mbopt_average_open(const mbopt_problem *problem, const mbopt_plan *plan,
                                mbopt_average *average);
void mbopt_average_close(mbopt_average *average);

/* Takes a leg with one stop, and has it stop at the iterates that count. It may then end sooner. */
void mbopt_average_add_stops(const mbopt_average *average, mbopt_leg *leg);

/* Once that leg has run. Also sets its `finite`. */
void mbopt_average_add_snapshots(mbopt_average *average, mbopt_leg *leg);

/* Leaves `weights` alone until an iterate has counted. */
void mbopt_average_get(const mbopt_average *average, float *weights);

/* Once an iterate has counted, these keep the sums, and the `latest` iterate that they hide. The
 * second is for an average that was just opened, and refuses one that would have counted other
 * iterates in the first `steps`. */
mbopt_status mbopt_average_put(const mbopt_average *average, const float *latest,
                               mbopt_stash *stash);
mbopt_status mbopt_average_restore(mbopt_average *average, int64_t steps, bool has_new_length,
                                   float *latest, mbopt_stash *stash);
