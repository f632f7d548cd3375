/* An engine for rows that are not packed. It packs those of a few steps, and steps on them. */
#pragma once

#include <functional>

#include "rows.h"

namespace mbopt {

using EngineMaker = std::function<std::unique_ptr<Engine>(const Job &on_packed_rows)>;

/* `rows` must outlive the engine. It packs about `stage_bytes` at a time, or one step's rows. */
std::unique_ptr<Engine> make_staged_engine(Rows &rows, const Job &job, int64_t stage_bytes,
                                           const EngineMaker &make, cudaStream_t stream);

} // namespace mbopt
