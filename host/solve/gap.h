/* How far the objective can be above its optimum. */
#pragma once

#include "solve/refresh.h"

/* The duality gap at the walk's `here`, with the rows' slopes as the dual point. It is an upper
 * bound, but for the intercept, whose share rests on the curvature. Infinite if there is no
 * penalty. */
double mbopt_duality_gap(const mbopt_walk *walk, const mbopt_refresher *refresher);

/* The least gap that float32 slopes can show. */
double mbopt_gap_noise(const mbopt_walk *walk);
