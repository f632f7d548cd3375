/* The end of a cohort's leg, on dense rows or sparse. */
#pragma once

#include "runtime/exchange.h"

namespace mbopt {

/* Waits for the leg, and gives it the card's overflow flag and `count` floats of any snapshots. */
inline void finish_leg(mbopt_leg &leg, const float *snapshots, int64_t count, const int *overflow,
                       const Exchange &exchange, cudaStream_t stream)
{
    int overflowed = 0;
    if (exchange.ranks)
        wait(stream, "taking steps"); // the copies would block without watching NCCL
    if (snapshots)
        copy_async(leg.snapshots, snapshots, count, cudaMemcpyDeviceToHost, stream);
    copy_async(&overflowed, overflow, 1, cudaMemcpyDeviceToHost, stream);
    wait(stream, "taking steps");
    leg.finite = !overflowed;
}

} // namespace mbopt
