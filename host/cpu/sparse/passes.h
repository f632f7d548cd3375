/* Threads for the passes over sparse rows. Each takes one run of them. */
#pragma once

#include "cpu/pool.h"
#include "cpu/sparse/cost.h"

/* Its memory is kept from one pass to the next. Start from the first three fields. */
typedef struct {
    const mbopt_problem *problem;
    const mbopt_cpu_kernels *kernels;
    int most_threads;

    mbopt_sparse_model model;
    int threads;
    mbopt_sparse_scratch *scratch;
    mbopt_pool pool;
} mbopt_sparse_passes;

/* As `mean_losses` and `gradients` in the back-end table. Any result that is NULL is not found. */
mbopt_status mbopt_sparse_pass(mbopt_sparse_passes *passes, const float *weights, int64_t count,
                               double *losses, double *gradients, double *second_moments);
