/* Sums across the ranks of a job, of arrays on their cards: by NCCL if it is installed and each
 * rank has a card to itself, and otherwise through the host and MPI. */
#pragma once

#include <functional>
#include <future>

#include "runtime/card.h"
#include "runtime/handles.h"
#include "train/backend.h"

struct ncclComm;

namespace mbopt {

/* A guess at the time to sum so many floats across ranks, which only sets the length of a chunk. */
inline double exchange_seconds(int64_t count)
{
    constexpr double LATENCY = 30e-6;
    return LATENCY + 8.0 * static_cast<double>(count) / MBOPT_UPLOAD_BYTES_PER_SECOND;
}

/* While opening or starting, a rank that fails just throws. This fails on the others if one has, so
 * it comes after whatever may fail and before any use of the wire. */
void agree(mbopt_ranks *ranks);

/* Every rank makes the same calls in the same order, on the thread that called the library. With no
 * ranks, they add nothing. Graphs that hold its sums must be destroyed before it is. */
class Exchange {
public:
    /* `job` are the ranks that open together. They sum only if the rows are a share. */
    Exchange(const mbopt_problem &source, mbopt_ranks *job, const Card &card);
    Exchange(const Exchange &) = delete;
    ~Exchange();

    /* Agrees, and returns the least that any rank gives. */
    int64_t least(int64_t own) const;

    /* While starting, after the last allocation: agrees, and makes ready for add() on up to `count`
     * values. NCCL may have more to connect at this size, so `values` are overwritten. */
    void prepare(float *values, int64_t count, cudaStream_t stream);

    /* Replaces the values by their sums, in stream order. Every rank gets the same bits. */
    void add(float *values, int64_t count, cudaStream_t stream);

    /* Whether add() only queues work, and so may be captured. Otherwise it waits for the stream. */
    bool only_queues() const
    {
        return !ranks || communicator;
    }

    /* For work that the other ranks take part in without a vote, so that a failure strands this
     * one. Every wait in it fails if NCCL loses a rank. A copy to pageable memory blocks with no
     * such watch, so behind a sum it needs a wait first. */
    void watch(const std::function<void()> &work);

    /* To follow a session's detail. */
    std::string describe() const;

    mbopt_ranks *const ranks;
    const int sharers; // the job's ranks on this card

private:
    void join_nccl(int64_t weights);
    void connect(float *values, int64_t count, cudaStream_t stream);
    void abandon() noexcept;

    ncclComm *communicator = nullptr;
    std::future<void> aborted;
    Pinned<float> on_host;
};

} // namespace mbopt
