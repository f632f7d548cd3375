/* Takes the place of nccl.cpp where NCCL's header is not installed. */
#include "runtime/nccl.h"

namespace mbopt::nccl {

bool loads()
{
    return false;
}

Id make_id()
{
    return {};
}

ncclComm *join(const Id &, int, int)
{
    return nullptr;
}

void abort(ncclComm *)
{
}

void add(ncclComm *, float *, int64_t, cudaStream_t)
{
}

void check_health(ncclComm *)
{
}

} // namespace mbopt::nccl
