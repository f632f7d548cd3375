/* Sums over rows that are picked by their bends, for solve/curvature.c. */
#pragma once

#include "solve/curvature.h"

/* Bend i is at values[i * stride], and belongs to row i * row_step. */
typedef struct {
    const float *values;
    int64_t count, stride, row_step;
    double mean;
} mbopt_bends;

/* Fills in the centres and spreads. Sparse rows all count. */
mbopt_status mbopt_find_moments(mbopt_curvature *curvature, mbopt_bends bends, int64_t picks);

/* Fills in the factors, given the first output's bends. Those of each other output follow on. */
mbopt_status mbopt_find_factors(mbopt_curvature *curvature, mbopt_bends bends, int64_t picks);

MBOPT_INLINE int64_t mbopt_triangle_size(int64_t order)
{
    return order * (order + 1) / 2;
}
