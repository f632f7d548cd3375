/* Sums over rows that are picked by their bends, for solve/curvature.c. */
#pragma once

#include "solve/curvature.h"

/* Every `step`-th of all the ranks' rows, of which there are `all`. This rank has `count` of them,
 * from the `first`, which is its own row `first_row`. */
typedef struct {
    int64_t step, all, first, count, first_row;
} mbopt_row_run;

MBOPT_INLINE mbopt_row_run mbopt_rows_by_step(const mbopt_problem *problem, int64_t step)
{
    const int64_t first = mbopt_ceil_div(problem->first_row, step);
    return (mbopt_row_run){step, mbopt_ceil_div(mbopt_all_rows(problem), step), first,
                           mbopt_ceil_div(problem->first_row + problem->rows.count, step) - first,
                           first * step - problem->first_row};
}

/* The bend of this rank's i-th row of the run is at values[i * stride]. */
typedef struct {
    const float *values;
    int64_t stride;
    mbopt_row_run rows;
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

MBOPT_INLINE void mbopt_unpack_dense(mbopt_element element, const mbopt_problem *problem,
                                     const void *values, const float *centres, float *restrict x)
{
    for (int64_t j = 0; j < problem->rows.features; j++)
        x[j] = (mbopt_element_value(element, values, j) - problem->shift[j]) * problem->scale[j] -
               centres[j];
}

/* Writes a row's features as they count, less `centres`. */
MBOPT_INLINE void mbopt_unpack_row(const mbopt_problem *problem, const mbopt_rows *rows,
                                   int64_t row, const float *centres, float *restrict x)
{
    const int64_t features = rows->features;
    if (rows->starts) {
        for (int64_t j = 0; j < features; j++)
            x[j] = -centres[j] - (problem->offsets ? problem->offsets[j] : 0.0f);
        for (int64_t e = 0; e < mbopt_row_length(rows, row); e++)
            x[mbopt_entry_column(rows, row, e)] += mbopt_entry_value(rows, row, e);
        return;
    }
    MBOPT_FOR_ELEMENT(mbopt_unpack_dense, rows->element, problem, mbopt_row_start(rows, row),
                      centres, x);
}
