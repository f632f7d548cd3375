/* An estimate of the objective's second derivatives, made on the host from some of the rows. It
 * steers full-batch steps, and never changes what they minimise.
 *
 * It has one block for each output, in coordinates where the features are centred. A block is
 * either diagonal, or whole and kept as its Cholesky factor. */
#pragma once

#include "solve/space.h"

typedef struct {
    const mbopt_problem *problem;
    const mbopt_options *options;
    double *levels; /* [outputs]: the mean bend of the loss */
    float *centres,
        *spreads; /* [features]: means and variances, with rows weighted by their bends */

    float even_spread; /* is added to each of those in a diagonal block */

    double *factors; /* [outputs] packed lower triangles; NULL while the blocks are diagonal */
    bool is_weak;    /* some columns are too alike for float32 to tell how much */
} mbopt_curvature;

/* Close it even after a failure. */
mbopt_status mbopt_curvature_open(const mbopt_problem *problem, const mbopt_options *options,
                                  mbopt_curvature *curvature);
void mbopt_curvature_close(mbopt_curvature *curvature);

/* How much to look at. */
typedef struct {
    int64_t row_step; /* the bends of every so many rows are found */
    int64_t
        picks; /* and about this many of those, the more bent the likelier, are multiplied out */
    bool whole;
} mbopt_effort;

mbopt_status mbopt_curvature_find(mbopt_curvature *curvature, const float *weights, float smoothing,
                                  mbopt_effort effort);

/* Multiplies `vector` by the inverse. */
void mbopt_curvature_solve(const mbopt_curvature *curvature, const mbopt_space *space,
                           float *vector);
