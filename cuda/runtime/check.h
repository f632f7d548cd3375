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

/* A failure whose message libmbopt has already. */
struct Reported {
    mbopt_status status;
};

inline std::string size_text(int64_t bytes)
{
    const int unit = bytes >= INT64_C(10) << 30 ? 3 : bytes >= 10 << 20 ? 2 : bytes >= 10 << 10;
    const char *const names[] = {" bytes", " KiB", " MiB", " GiB"};
    return std::to_string(bytes >> 10 * unit) + names[unit];
}

inline void check(cudaError_t error, std::string_view doing)
{
    if (error == cudaSuccess)
        return;
    cudaGetLastError(); // or a later launch would be blamed for it
    throw Failure(error == cudaErrorMemoryAllocation ? MBOPT_ERR_MEMORY : MBOPT_ERR_DEVICE,
                  "CUDA failed while " + std::string(doing) + ": " + cudaGetErrorString(error));
}

} // namespace mbopt
