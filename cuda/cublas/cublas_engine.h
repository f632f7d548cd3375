/* The cuBLAS engine: gather, product, slopes, transposed product and update, replayed as a graph.
 */
#pragma once

#include "cublas/anchors.h"
#include "cublas/members.h"
#include "setting.h"

namespace mbopt {

/* An estimate from published figures. */
double cublas_step_seconds(const Setting &setting, const Job &job, int64_t batch_size);

/* The job has a team per seed. Its draws have a slot for each row that a step may have, and already
 * hold a step. If it has no rows, the setting's are packed as they are needed. svrg's `anchors`, a
 * rank's `members` and what the setting refers to must outlive the engine. */
std::unique_ptr<Engine> make_cublas_engine(const Setting &setting, const Job &job,
                                           const mbopt_sampler &sampler, const Anchors *anchors,
                                           const Members *members);

} // namespace mbopt
