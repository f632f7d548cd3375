/* The host's cores, through libmbopt's own threads. */
#pragma once

#include "train/backend.h"

namespace mbopt {

/* Attached before any other call. */
inline mbopt_share_out *share_out;

/* Of the session that this thread works for. Unless it is 0, it takes the option's place. */
inline thread_local int crew_threads;

/* Calls work(first, end) on stretches of `items`, side by side, which must not throw. `threads` is
 * the option, and `bytes`, about what the items move, says how many are worth waking. */
template <typename Work>
void in_parallel(int threads, int64_t items, int64_t bytes, Work work)
{
    const auto call = [](int64_t first, int64_t end, void *context) {
        (*static_cast<Work *>(context))(first, end);
    };
    share_out(crew_threads ? crew_threads : threads, items, bytes, call, &work);
}

} // namespace mbopt
