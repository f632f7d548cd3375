#include "runtime/nccl.h"

#include <dlfcn.h>
#include <nccl.h>

#include <cstring>

#include "runtime/check.h"

namespace mbopt::nccl {
namespace {

static_assert(sizeof(Id) == sizeof(ncclUniqueId));

void *library()
{
    static void *const loaded = dlopen("libnccl.so.2", RTLD_NOW);
    return loaded;
}

#define NCCL(name) reinterpret_cast<decltype(&(name))>(dlsym(library(), #name))

void check(ncclResult_t result, const char *doing)
{
    if (result == ncclSuccess)
        return;
    const std::string message =
        std::string("NCCL failed while ") + doing + ": " + NCCL(ncclGetErrorString)(result);
    // From NCCL 2.13, so the header may lack it too.
    const auto last_error =
        reinterpret_cast<const char *(*)(ncclComm_t)>(dlsym(library(), "ncclGetLastError"));
    const std::string cause = last_error ? last_error(nullptr) : "";
    throw Failure(MBOPT_ERR_DEVICE, cause.empty() ? message : message + ": " + cause);
}

} // namespace

bool loads()
{
    constexpr int FIRST_WITH_GRAPHS = NCCL_VERSION(2, 9, 0);
    int version = 0;
    return library() && NCCL(ncclGetVersion) && NCCL(ncclGetVersion)(&version) == ncclSuccess &&
           version >= FIRST_WITH_GRAPHS;
}

Id make_id()
{
    ncclUniqueId made;
    check(NCCL(ncclGetUniqueId)(&made), "starting");
    Id id;
    memcpy(id.data(), &made, sizeof made);
    return id;
}

ncclComm *join(const Id &id, int self, int count)
{
    ncclUniqueId given;
    memcpy(&given, id.data(), sizeof given);
    ncclComm_t communicator;
    check(NCCL(ncclCommInitRank)(&communicator, count, given, self), "joining the other ranks");
    return communicator;
}

void abort(ncclComm *communicator)
{
    NCCL(ncclCommAbort)(communicator);
}

void add(ncclComm *communicator, float *values, int64_t count, cudaStream_t stream)
{
    static const auto all_reduce = NCCL(ncclAllReduce);
    check(all_reduce(values, values, count, ncclFloat, ncclSum, communicator, stream), "summing");
}

void check_health(ncclComm *communicator)
{
    static const auto ask = NCCL(ncclCommGetAsyncError);
    ncclResult_t result;
    check(ask(communicator, &result), "summing");
    check(result, "summing");
}

} // namespace mbopt::nccl
