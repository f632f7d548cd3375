/* Directions by L-BFGS (Liu and Nocedal 1989), which corrects an estimate of the curvature by how
 * the gradient changed over the latest steps. With l1 they keep to the weights that are free to
 * move, as in OWL-QN (Andrew and Gao 2007). */
#pragma once

#include "solve/curvature.h"
#include "solve/probe.h"

typedef struct {
    int room, count, next;  /* of pairs, in a ring */
    float *steps, *changes; /* [room][weights] */
    double *inverses;       /* [room][outputs]: 1 / (step . change), or 0 to pass the pair over */
    double *factors;        /* [room + 2][outputs] */
    float *slope;           /* of the objective, where the latest direction starts */
    float *direction;       /* uphill */
    float *spare;
    size_t bytes;
} mbopt_pairs;

/* Close them even after a failure. */
mbopt_status mbopt_pairs_open(const mbopt_walk *walk, double pass_seconds, mbopt_pairs *pairs);
void mbopt_pairs_close(mbopt_pairs *pairs);

/* Sets `slope` and `direction` for the walk's `here`. Returns the fall that a whole step promises.
 */
double mbopt_pairs_aim(mbopt_pairs *pairs, const mbopt_walk *walk,
                       const mbopt_curvature *curvature);

/* Takes in the step from the walk's `here` to its `trial`. */
void mbopt_pairs_add(mbopt_pairs *pairs, const mbopt_walk *walk);
