#pragma once

#include <time.h>

#include "math/inline.h"

/* Seconds from an arbitrary start. Used for reports only: no result depends on the clock. */
MBOPT_INLINE double mbopt_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
