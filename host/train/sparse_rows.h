/* Sparse rows as back ends take them: scaled, with no entry added. */
#pragma once

#include "data/bystander.h"
#include "data/data.h"
#include "train/backend.h"

typedef struct mbopt_trimmer mbopt_trimmer;

/* The memory behind them. Start from zero. */
typedef struct {
    float *values; /* NULL where scaling changes none */
    size_t value_bytes;
    float *offsets;
    uint32_t *counts;
} mbopt_sparse_rows;

/* As mbopt_scaling_find(). It also counts each feature's rows. */
mbopt_status mbopt_sparse_survey(const mbopt_data *data, const mbopt_problem *problem,
                                 const mbopt_options *options, mbopt_bystander bystander,
                                 float *shift, float *scale, mbopt_sparse_rows *memory);

/* Applies the problem's shift and scale to its rows, once they have been surveyed. */
mbopt_status mbopt_sparse_scale(mbopt_problem *problem, const mbopt_options *options,
                                mbopt_trimmer *trimmer, mbopt_sparse_rows *memory);

void mbopt_sparse_rows_free(mbopt_sparse_rows *memory);

/* Of a row as it counts: less the offsets, and with the intercept's 1. */
MBOPT_INLINE double mbopt_sparse_squared_length(const mbopt_problem *problem, int64_t row)
{
    const mbopt_rows *rows = &problem->rows;
    const float *values = (const float *)rows->values, *offsets = problem->offsets;
    const int64_t first = rows->starts[row], end = rows->starts[row + 1];
    double sum = problem->offset_squares + problem->intercept;
#pragma omp simd reduction(+ : sum)
    for (int64_t e = first; e < end; e++)
        sum += (double)values[e] * values[e];
    for (int64_t e = first; offsets && e < end; e++)
        sum -= 2.0 * values[e] * offsets[rows->columns[e]];
    return sum;
}

/* The sum of offset * weight over one output's features; 0 without offsets. */
MBOPT_INLINE double mbopt_offset_score(const mbopt_problem *problem, const float *weights)
{
    double sum = 0.0;
    const int64_t count = problem->offsets ? problem->rows.features : 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t j = 0; j < count; j++)
        sum += (double)problem->offsets[j] * weights[j];
    return sum;
}
