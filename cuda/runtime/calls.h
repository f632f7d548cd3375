/* What every call from C into this module goes through. */
#pragma once

#include <future>

#include "runtime/check.h"

namespace mbopt {

/* libmbopt's own, which it attaches before any other call. */
inline void (*set_error)(const char *format, ...);

/* No exception gets past this. */
template <typename Work>
mbopt_status guarded(Work work)
{
    try {
        work();
        return MBOPT_OK;
    } catch (const Failure &failure) {
        set_error("%s", failure.what());
        return failure.status;
    } catch (const Reported &failure) {
        return failure.status;
    } catch (const std::exception &error) {
        set_error("the CUDA back end ran out of host memory or threads (%s)", error.what());
        return MBOPT_ERR_MEMORY;
    }
}

inline int current_card()
{
    int card;
    check(cudaGetDevice(&card), "starting");
    return card;
}

/* By default, one thread's allocation ruins a graph that another is capturing. Ours have nothing to
 * do with that graph, and this says so for as long as it lives. */
class ApartFromCaptures {
public:
    ApartFromCaptures() : error(cudaThreadExchangeStreamCaptureMode(&mode))
    {
    }
    ApartFromCaptures(const ApartFromCaptures &) = delete;
    ~ApartFromCaptures()
    {
        if (!error)
            cudaThreadExchangeStreamCaptureMode(&mode);
    }

    void check_started() const
    {
        check(error, "starting");
    }

private:
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    const cudaError_t error;
};

/* Runs `work` with `card` current, and leaves the caller's choice of card alone. Another card gets
 * a thread of its own, since switching back would start a context on a card that nobody asked for.
 */
template <typename Work>
void on_card(int card, Work work, bool needs_own_thread = false)
{
    const auto start_and_work = [&] {
        // First, as any other call on a new thread would start a context on card 0.
        check(cudaSetDevice(card), "starting card " + std::to_string(card));
        const ApartFromCaptures apart;
        apart.check_started();
        work();
    };
    if (!needs_own_thread && current_card() == card)
        start_and_work();
    else
        std::async(std::launch::async, start_and_work).get();
}

/* The same for a session. A rank keeps to the caller's thread, as MPI may require, and so its card
 * stays current. */
template <typename Work>
void on_card(const mbopt_options &options, Work work)
{
    if (options.ranks)
        check(cudaSetDevice(options.device_index), "starting this rank's card");
    on_card(options.device_index, work);
}

/* The same, for freeing: even on a card that has failed, and with no message to replace the one
 * that says so. */
template <typename Work>
void release_on_card(int card, Work release)
{
    try {
        on_card(card, release);
    } catch (const std::exception &) {
        const ApartFromCaptures apart;
        release();
    }
}

/* As on_card(), for work that is given the caller's stream. */
template <typename Work>
void queue_on_card(int card, void *handle, Work work)
{
    const auto stream = static_cast<cudaStream_t>(handle);
    // Another card's work is queued from another thread, whose own stream that would name.
    if (stream == cudaStreamPerThread && current_card() != card)
        throw Failure(MBOPT_ERR_USAGE, "cudaStreamPerThread needs the buffers' card, cuda:" +
                                           std::to_string(card) + ", to be current");
    on_card(card, [&] { work(stream); });
}

} // namespace mbopt
