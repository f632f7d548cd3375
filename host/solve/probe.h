/* The objective and its gradient at some weights: one pass over the rows, on any device. */
#pragma once

#include "solve/space.h"
#include "train/record.h"

typedef struct {
    float *weights;
    double *gradient; /* of the mean loss */
    double loss, objective;
} mbopt_probe;

/* What the full-batch loops share. */
typedef struct {
    mbopt_record *record;
    const mbopt_run *run;
    mbopt_space space;
    mbopt_probe here, trial;
    float smoothing; /* of the hinge */
    int64_t steps, passes;
    double first_epochs; /* before the first of those passes */
} mbopt_walk;

/* Starts at `weights`, where the record stands. It may write to them. */
mbopt_status mbopt_walk_open(mbopt_record *record, float *weights, mbopt_walk *walk);

/* Leaves the weights of `here` in `weights`. Call it even after a failure. */
void mbopt_walk_close(mbopt_walk *walk, float *weights);

mbopt_status mbopt_walk_probe(mbopt_walk *walk, mbopt_probe *probe);

/* Whether the plan has room for that many more passes. */
bool mbopt_walk_affords(const mbopt_walk *walk, int passes);

/* Swaps `trial` and `here`. */
void mbopt_walk_accept(mbopt_walk *walk);

/* Makes `here` the record's next point. */
mbopt_status mbopt_walk_report(mbopt_walk *walk, double objective);
