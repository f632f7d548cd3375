/* When to estimate the curvature anew, and how hard to try. The rule is that of renting or buying:
 * spend on it about as much as the passes since the last time have cost. Costs come from the shape,
 * never from the clock, so that a rerun gives the same bits. */
#pragma once

#include "solve/curvature.h"
#include "solve/probe.h"

typedef struct {
    mbopt_curvature curvature;
    double pass_seconds;
    double growth; /* of the effort, and of the wait, so far */
    int64_t due;   /* in the walk's passes */
    int64_t steps; /* this and the loss: of the walk, when it was last made */
    double loss;
} mbopt_refresher;

/* Close the curvature, even after a failure. */
mbopt_status mbopt_refresher_open(const mbopt_walk *walk, mbopt_refresher *refresher);

/* Whether whole blocks fit in memory, and suit the penalty. */
bool mbopt_may_be_whole(const mbopt_walk *walk);

typedef enum { MBOPT_REFRESH_IF_DUE, MBOPT_REFRESH_NOW, MBOPT_REFRESH_WHOLE } mbopt_urgency;

/* At the walk's `here`. The rows that it reads count as one pass, or two for whole blocks. */
mbopt_status mbopt_refresh(mbopt_refresher *refresher, mbopt_walk *walk, mbopt_urgency urgency);
