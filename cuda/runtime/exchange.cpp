#include "runtime/exchange.h"

#include <algorithm>
#include <thread>
#include <utility>
#include <vector>

#include "runtime/calls.h"
#include "runtime/nccl.h"

namespace mbopt {

static thread_local ncclComm *watched;

template <typename Query>
static void poll(Query query)
{
    while (watched && query() == cudaErrorNotReady) {
        nccl::check_health(watched);
        std::this_thread::yield();
    }
}

void wait(cudaStream_t stream, const char *doing)
{
    poll([&] { return cudaStreamQuery(stream); });
    check(cudaStreamSynchronize(stream), doing);
}

void wait_for_event(cudaEvent_t event, const char *doing)
{
    poll([&] { return cudaEventQuery(event); });
    check(cudaEventSynchronize(event), doing);
}

/* The verdict is left standing, for the host to settle. Its vote is the one that a rank which has
 * failed takes in place of this. */
void agree(mbopt_ranks *ranks)
{
    if (ranks && (ranks->verdict = ranks->agree(ranks, MBOPT_OK)))
        throw Reported{ranks->verdict};
}

static int count_sharers(mbopt_ranks *ranks, const Card &card)
{
    const int count = ranks->seat.count;
    std::vector<Card::Uuid> cards(count);
    cards[ranks->seat.self] = card.uuid;
    agree(ranks);
    ranks->wire->reduce(ranks->link, MBOPT_ADD_INT64S, cards.data(),
                        count * static_cast<int64_t>(card.uuid.size()));
    return static_cast<int>(std::count(cards.begin(), cards.end(), card.uuid));
}

Exchange::Exchange(const mbopt_problem &source, mbopt_ranks *job, const Card &card)
    : ranks(source.ranks), sharers(job ? count_sharers(job, card) : 1)
{
    if (!ranks)
        return;
    int64_t cannot = sharers > 1 || !nccl::loads();
    ranks->wire->reduce(ranks->link, MBOPT_MAX_INT64S, &cannot, 1);
    if (!cannot)
        join_nccl(mbopt_weight_count(&source));
}

/* NCCL takes its buffers at the first sum of a size. One is made now, before the rows are given
 * what is free. */
void Exchange::join_nccl(int64_t weights)
{
    const Stream stream = create_stream();
    const Buffer<float> values = allocate_zeros<float>(weights, "a gradient", stream.get());
    nccl::Id id = ranks->seat.self == 0 ? nccl::make_id() : nccl::Id{};
    agree(ranks);
    ranks->wire->reduce(ranks->link, MBOPT_ADD_INT64S, id.data(), id.size());
    watch([&] { communicator = nccl::join(id, ranks->seat.self, ranks->seat.count); });
    connect(values.get(), weights, stream.get());
}

void Exchange::connect(float *values, int64_t count, cudaStream_t stream)
{
    watch([&] {
        add(values, count, stream);
        wait(stream, "connecting to the other ranks");
    });
}

/* Nothing is lost by aborting, as every sum that matters has been waited for. But even that can
 * wait for the other ranks, which may themselves be waiting to hear that this one has failed. */
Exchange::~Exchange()
{
    constexpr std::chrono::seconds PATIENCE(3); // ample, unless it is waiting for another rank
    abandon();
    if (aborted.valid())
        aborted.wait_for(PATIENCE);
}

int64_t Exchange::least(int64_t own) const
{
    int64_t negated = -own;
    agree(ranks);
    if (ranks)
        ranks->wire->reduce(ranks->link, MBOPT_MAX_INT64S, &negated, 1);
    return -negated;
}

void Exchange::prepare(float *values, int64_t count, cudaStream_t stream)
{
    if (!only_queues())
        on_host = allocate_pinned<float>(count, "sums across ranks");
    agree(ranks);
    if (communicator)
        connect(values, count, stream);
}

void Exchange::add(float *values, int64_t count, cudaStream_t stream)
{
    if (communicator) {
        nccl::add(communicator, values, count, stream);
    } else if (ranks) {
        copy_async(on_host.get(), values, count, cudaMemcpyDeviceToHost, stream);
        wait(stream, "summing across ranks");
        ranks->wire->reduce(ranks->link, MBOPT_ADD_FLOATS, on_host.get(), count);
        copy_async(values, on_host.get(), count, cudaMemcpyHostToDevice, stream);
    }
}

void Exchange::watch(const std::function<void()> &work)
{
    watched = communicator;
    try {
        work();
    } catch (...) {
        watched = nullptr;
        if (ranks)
            ranks->is_stranded = true;
        abandon(); // or freeing would wait for the sums that are queued
        throw;
    }
    watched = nullptr;
}

/* Aborting stops the kernels at once, but returns only when their graphs have been destroyed. */
void Exchange::abandon() noexcept
{
    ncclComm *const doomed = std::exchange(communicator, nullptr);
    if (!doomed)
        return;
    try {
        std::packaged_task<void()> abort([doomed, card = current_card()] {
            cudaSetDevice(card); // or NCCL would start a context on card 0
            nccl::abort(doomed);
        });
        aborted = abort.get_future();
        std::thread(std::move(abort)).detach();
    } catch (const std::exception &) {
        aborted = {}; // with no thread to be had, a leak is better than a hang
    }
}

std::string Exchange::describe() const
{
    return !ranks ? "" : communicator ? ", summed by NCCL" : ", summed by MPI";
}

} // namespace mbopt
