/* Estimates the gap to the optimum from the objective at step counts that double. */
#pragma once

#include <stdint.h>

typedef struct {
    double start;     /* the objective at zero */
    double latest[3]; /* the newest is last */
    int count;
} mbopt_trend;

/* The first step count past `steps` at which to look: planned / 128, then / 64, and so on. */
int64_t mbopt_next_check(int64_t steps, int64_t planned);

/* Takes the objective at a check. Returns the estimated gap over the objective, which is infinite
 * until the run shows that it is levelling off. */
double mbopt_trend_add(mbopt_trend *trend, double objective);
