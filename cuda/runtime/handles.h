/* Owners of device memory, streams and the like. */
#pragma once

#include <memory>
#include <type_traits>

#include "runtime/budget.h"
#include "runtime/check.h"

namespace mbopt {

template <auto Destroy>
struct Destroyer {
    template <typename Handle>
    void operator()(Handle handle) const
    {
        Destroy(handle);
    }
};

template <typename Handle, auto Destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Destroy>>;

struct Refund {
    Budget *budget = nullptr;
    int64_t bytes = 0;

    void operator()(void *memory) const
    {
        cudaFree(memory);
        if (budget)
            budget->refund(bytes);
    }
};

template <typename T>
using Buffer = std::unique_ptr<T, Refund>;

template <typename T>
Buffer<T> allocate(int64_t count, const char *what)
{
    const Refund refund = {Budget::current, count * int64_t{sizeof(T)}};
    if (!count)
        return {};
    if (refund.budget)
        refund.budget->charge(refund.bytes, what);
    void *memory = nullptr;
    const cudaError_t error = cudaMalloc(&memory, refund.bytes);
    if (error && refund.budget)
        refund.budget->refund(refund.bytes);
    check(error, "allocating " + size_text(refund.bytes) + " for " + what);
    return Buffer<T>(static_cast<T *>(memory), refund);
}

/* Host memory that the card can copy while the host goes on. */
template <typename T>
using Pinned = Owned<T *, cudaFreeHost>;

template <typename T>
Pinned<T> allocate_pinned(int64_t count, const char *what)
{
    void *memory = nullptr;
    const int64_t bytes = count * int64_t{sizeof(T)};
    if (bytes)
        check(cudaMallocHost(&memory, bytes), "pinning " + size_text(bytes) + " for " + what);
    return Pinned<T>(static_cast<T *>(memory));
}

template <typename T>
Buffer<T> allocate_zeros(int64_t count, const char *what, cudaStream_t stream)
{
    Buffer<T> buffer = allocate<T>(count, what);
    check(cudaMemsetAsync(buffer.get(), 0, count * sizeof(T), stream), "clearing memory");
    return buffer;
}

template <typename T>
void copy_async(T *to, const T *from, int64_t count, cudaMemcpyKind kind, cudaStream_t stream)
{
    check(cudaMemcpyAsync(to, from, count * sizeof(T), kind, stream), "copying");
}

/* A zeroed buffer that is replaced whenever more is asked of it than it holds. */
template <typename T>
class GrowingBuffer {
public:
    T *reserve(int64_t count, const char *what, cudaStream_t stream)
    {
        if (count > capacity) {
            capacity = 0;
            buffer.reset();
            buffer = allocate_zeros<T>(count, what, stream);
            capacity = count;
        }
        return buffer.get();
    }

private:
    Buffer<T> buffer;
    int64_t capacity = 0;
};

using Stream = Owned<cudaStream_t, cudaStreamDestroy>;

/* It never waits for, or holds up, a caller's work on the default stream. */
inline Stream create_stream()
{
    cudaStream_t stream;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
    return Stream(stream);
}

using Event = Owned<cudaEvent_t, cudaEventDestroy>;

inline Event create_event()
{
    cudaEvent_t event;
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "creating an event");
    return Event(event);
}

/* Within Exchange::watch(), these fail if NCCL loses a rank. */
void wait(cudaStream_t stream, const char *doing);
void wait_for_event(cudaEvent_t event, const char *doing);

} // namespace mbopt
