#include "runtime/budget.h"

#include <algorithm>

#include "runtime/check.h"

namespace mbopt {

/* CUDA needs some for itself, as it loads kernels and builds graphs. */
static int64_t usable_bytes()
{
    constexpr size_t MOST_SET_ASIDE = 256 << 20;
    size_t free = 0, total = 0;
    check(cudaMemGetInfo(&free, &total), "asking for the free memory");
    return static_cast<int64_t>(free - std::min(free / 16, MOST_SET_ASIDE));
}

Budget::Budget(int64_t cap, int sharers)
    : cap(cap == MBOPT_AUTO ? INT64_MAX : cap),
      planned(std::min(this->cap, usable_bytes() / sharers))
{
}

void Budget::charge(int64_t bytes, const char *what)
{
    if (bytes > cap - used)
        throw Failure(MBOPT_ERR_MEMORY, "--device-memory allows " + size_text(cap) + ", of which " +
                                            size_text(used) + " is in use, and that leaves no " +
                                            "room for " + what + " (" + size_text(bytes) + ")");
    used += bytes;
}

} // namespace mbopt
