/* Steps on a mapped file that outgrows the memory. The system reads ahead of anything that goes in
 * file order, but cannot foresee `blocks`: there a thread asks for the next window's rows while the
 * steps take this one's. */
#pragma once

#include <pthread.h>

#include "train/backend.h"

typedef struct {
    const mbopt_problem *problem;
    const mbopt_method *method;
    int64_t until;      /* the first step that needs the latest request */
    int64_t first, end; /* that request, as positions along the passes laid end to end */
    bool asks;          /* the thread has yet to be joined */
    _Atomic bool stops;
    pthread_t thread;
} mbopt_read_ahead;

/* Warns of a sampling that would wait for the disk at every row, or has no use for its flags. */
void mbopt_remark_on_sampling(const mbopt_rows *rows, const mbopt_options *options);

void mbopt_read_ahead_open(const mbopt_problem *problem, const mbopt_method *method,
                           const mbopt_options *options, mbopt_read_ahead *ahead);

/* Before the steps from `step`. Returns the step before which it must be called again. */
int64_t mbopt_read_ahead_from(mbopt_read_ahead *ahead, int64_t step);

void mbopt_read_ahead_close(mbopt_read_ahead *ahead);
