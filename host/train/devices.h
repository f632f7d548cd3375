/* Finds the back ends, and picks one for some work. */
#pragma once

#include "train/backend.h"

/* Loads the CUDA module, if it is not loaded yet. */
mbopt_status mbopt_cuda_load(const mbopt_cuda_module **cuda);

/* Rough times for the steps to be taken. Start from zero. */
typedef struct {
    double cpu_seconds, cuda_seconds;
    double lazy_seconds; /* for sparse rows on the CPU, had the runs been lazy */
    double rows_read;
} mbopt_workload;

/* The first of the cohort's tunings stands for them all. */
void mbopt_workload_add(mbopt_workload *workload, const mbopt_problem *problem,
                        const mbopt_cohort *cohort, int64_t steps, const mbopt_options *options);

/* For full-batch steps that end once they have converged, after `most_passes` at most. */
void mbopt_workload_add_passes(mbopt_workload *workload, const mbopt_problem *problem,
                               int64_t most_passes, const mbopt_options *options);

/* A rough time for a gradient over all the rows, on one thread of the CPU or on a card. */
double mbopt_pass_seconds(const mbopt_problem *problem, bool on_cpu);

const mbopt_backend *mbopt_cpu_backend_for(const mbopt_problem *problem);

/* Also starts `cohort`, unless it is NULL. The options' ranks call it together, even if each has
 * all the rows, and those on one card divide its memory. */
mbopt_status mbopt_session_open(const mbopt_backend *backend, const mbopt_problem *problem,
                                const mbopt_cohort *cohort, const mbopt_options *options,
                                mbopt_session **session);

/* The same, on the device that the options name or, under `auto`, on the one expected to
 * finish first, and says in a remark which that is. */
mbopt_status mbopt_device_open(const mbopt_problem *problem, const mbopt_workload *workload,
                               const mbopt_cohort *cohort, const mbopt_options *options,
                               mbopt_session **session);
