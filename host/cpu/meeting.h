/* A barrier for steps that last a microsecond or two. OpenMP's own makes a system call each time,
 * and spins for milliseconds when another process has taken a core. */
#pragma once

#include <sched.h>
#include <stdatomic.h>

#include "math/inline.h"

/* How many meetings one thread has reached. Only it writes this line, so none fight over it. */
typedef struct {
    _Alignas(128) _Atomic int64_t count;
} mbopt_arrivals;

/* Which of two buffers to fill for the next meeting: others may still read the one from the last.
 */
MBOPT_INLINE int mbopt_next_turn(mbopt_arrivals *arrivals, int self)
{
    return (int)(atomic_load_explicit(&arrivals[self].count, memory_order_relaxed) % 2);
}

MBOPT_INLINE void mbopt_arrive(mbopt_arrivals *arrivals, int self)
{
    const int64_t meetings = atomic_load_explicit(&arrivals[self].count, memory_order_relaxed);
    atomic_store_explicit(&arrivals[self].count, meetings + 1, memory_order_release);
}

/* Returns once every thread has arrived as often as this one. */
MBOPT_INLINE void mbopt_await(mbopt_arrivals *arrivals, int threads, int self)
{
    enum { SPINS_BEFORE_YIELDING = 16384 };
    const int64_t meeting = atomic_load_explicit(&arrivals[self].count, memory_order_relaxed);
    int64_t spins = 0;
    for (int other = 0; other < threads; other++)
        while (atomic_load_explicit(&arrivals[other].count, memory_order_acquire) < meeting)
            if (++spins > SPINS_BEFORE_YIELDING)
                sched_yield();
}

MBOPT_INLINE void mbopt_meet(mbopt_arrivals *arrivals, int threads, int self)
{
    mbopt_arrive(arrivals, self);
    mbopt_await(arrivals, threads, self);
}
