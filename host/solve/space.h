/* Work on vectors as long as the model, on several threads if they are long. Sums are added up in a
 * fixed order, whatever the number of threads. */
#pragma once

#include "train/backend.h"

typedef struct {
    double a, b;    /* these are added up */
    double largest; /* and this is not */
} mbopt_sums;

typedef struct {
    int outputs;
    int64_t features;
    bool coupled; /* by softmax; otherwise each output is a problem of its own */
    int chunks, threads;
    mbopt_sums *partial;
    mbopt_sums
        *sums; /* of each output in the latest sweep; if they are coupled, each has the total */
} mbopt_space;

/* Free `partial`, even after a failure. */
mbopt_status mbopt_space_open(const mbopt_problem *problem, const mbopt_options *options,
                              mbopt_space *space);

/* Elements `first` to `end` - 1 of a vector: some of one output's features, or its intercept. */
typedef struct {
    int output;
    int64_t first, end;
    int64_t line; /* where the output starts */
    bool penalised;
} mbopt_part;

typedef mbopt_sums mbopt_part_work(const void *context, mbopt_part part);

/* These loops would otherwise be compiled only for the baseline, at which they lag the memory. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define MBOPT_WIDE_LOOPS __attribute__((target_clones("avx2", "default")))
#else
#define MBOPT_WIDE_LOOPS
#endif

/* Does every part, and returns the total. */
mbopt_sums mbopt_space_sweep(const mbopt_space *space, mbopt_part_work *work, const void *context);

/* Takes from each feature its mean over the outputs, which softmax does not see. */
void mbopt_space_centre(const mbopt_space *space, float *vector);

#define MBOPT_NO_MEMORY_TO_SOLVE                                                                   \
    mbopt_fail(MBOPT_ERR_MEMORY, "no memory for full-batch steps; name an --optimizer")
