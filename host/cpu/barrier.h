/* A barrier for steps that last a microsecond or two. OpenMP's own makes a system call each time,
 * and spins for milliseconds when another process has taken a core. */
#pragma once

#include <sched.h>
#include <stdatomic.h>

#include "math/inline.h"

typedef struct {
    _Alignas(128) _Atomic int64_t arrivals;
} mbopt_barrier;

/* `passed` is the caller's own count of earlier waits, and starts at 0 with the barrier. */
MBOPT_INLINE void mbopt_barrier_wait(mbopt_barrier *barrier, int threads, int64_t *passed)
{
    enum { SPINS_BEFORE_YIELDING = 4096 };
    if (threads == 1)
        return;
    const int64_t goal = ++*passed * threads;
    atomic_fetch_add_explicit(&barrier->arrivals, 1, memory_order_release);
    for (int64_t spins = 0; atomic_load_explicit(&barrier->arrivals, memory_order_acquire) < goal;)
        if (++spins > SPINS_BEFORE_YIELDING)
            sched_yield();
}
