/* Coordinate descent on the dual of a margin loss (Hsieh et al. 2008), on the host. Each step takes
 * one row, and rows far from the margin are passed over, so where few rows hold up the margin it is
 * far ahead of full-batch steps. */
#pragma once

#include "solve/curvature.h"
#include "solve/probe.h"

/* How many passes' worth of work it should be given; 0 if it does not suit the run. */
int64_t mbopt_dual_budget(const mbopt_walk *walk);

/* Whether the run goes on from a checkpoint that was taken during it. */
bool mbopt_dual_is_resumed(const mbopt_walk *walk);

/* Starts from zero or from that checkpoint, and reports the walk's points. It leaves its last
 * weights in `here`, with no gradient, and sets `converged` if it gets there. `curvature` is for
 * its own use. */
mbopt_status mbopt_dual_descend(mbopt_walk *walk, mbopt_curvature *curvature, bool *came_near);
