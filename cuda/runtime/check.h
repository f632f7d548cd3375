/* Inside this module a failure is an exception, so that every buffer and handle frees itself.
 * module.cpp turns it into a status before it can reach C. */
#pragma once

#include <cuda_runtime_api.h>

#include <stdexcept>
#include <string>
#include <string_view>

#include "mbopt.h"

namespace mbopt {

struct Failure : std::runtime_error {
    mbopt_status status;

    Failure(mbopt_status cause, const std::string &message) : runtime_error(message), status(cause)
    {
    }
};

inline void check(cudaError_t error, std::string_view doing)
{
    if (error == cudaSuccess)
        return;
    cudaGetLastError(); // or a later launch would be blamed for it
    throw Failure(error == cudaErrorMemoryAllocation ? MBOPT_ERR_MEMORY : MBOPT_ERR_DEVICE,
                  "CUDA failed while " + std::string(doing) + ": " + cudaGetErrorString(error));
}

} // namespace mbopt
