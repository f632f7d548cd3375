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

/* Afterwards a pass for that many sets, no more than a line holds, cannot fail. */
mbopt_status mbopt_sparse_passes_reserve(mbopt_sparse_passes *passes, int runs);

/* As in the back-end table, for any number of sets. The gradients too may be NULL. */
mbopt_status mbopt_sparse_pass(mbopt_sparse_passes *passes, const mbopt_pass *pass);
