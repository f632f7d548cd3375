/* The little of NCCL that is used. It is loaded on demand, as most runs have one card. */
#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <cstdint>

struct ncclComm;

namespace mbopt::nccl {

/* False if NCCL was absent from the build, or is from this machine. The rest need it to be true. */
bool loads();

using Id = std::array<int64_t, 16>;
Id make_id();

/* On the current card. Returns once every rank has joined. */
ncclComm *join(const Id &id, int self, int count);
void abort(ncclComm *communicator);

void add(ncclComm *communicator, float *values, int64_t count, cudaStream_t stream);

/* Fails if queued work has met an error, after which it would never end. */
void check_health(ncclComm *communicator);

} // namespace mbopt::nccl
