/* The cuBLAS engine: gather, product, slopes, transposed product and update, replayed as a graph.
 */
#pragma once

#include "cublas/blas.h"

namespace mbopt {

/* An estimate from published figures. */
double cublas_step_seconds(const Card &card, const Problem &problem, int64_t batch_size);

/* The job's draws have one slot per row of a batch, and already hold a step. `blas` must outlive
 * the engine. */
std::unique_ptr<Engine> make_cublas_engine(const Card &card, const Job &job,
                                           const mbopt_sampler &sampler, const Blas &blas,
                                           cudaStream_t stream);

} // namespace mbopt
