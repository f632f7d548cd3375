/* The kernels between the cuBLAS calls of a step. Here a team is all the runs of one seed. */
#pragma once

#include "engine.h"

namespace mbopt {

/* A graph's arguments are frozen, so its steps count from a number that lives on the card. */
struct StepNumber {
    const int64_t *base;
    int offset;
};

/* Copies the rows in `count` slots of the step, from slot `first`, into one matrix a team. */
void gather_rows(const Job &job, StepNumber step, int64_t first, int64_t count, float *gathered,
                 cudaStream_t stream);

/* Replaces the scores of `count` rows by their slopes. */
void take_slopes(const Problem &problem, const float *rows, int64_t count, float *scores,
                 cudaStream_t stream);

/* Where to write sums divided by `rows`, if anywhere. */
struct Mean {
    float *values;
    int64_t rows;
};

/* Adds a slab's gradient to one team's float64 sums, or starts them. */
void carry_gradient(const Problem &problem, const float *gradient, bool adds, double *sums,
                    Mean mean, cudaStream_t stream);

void apply_gradient(const Job &job, StepNumber step, const float *gradient, cudaStream_t stream);

void advance_base(int64_t *base, int steps, cudaStream_t stream);

} // namespace mbopt
