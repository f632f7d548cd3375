/* The cuBLAS engine: gather, product, slopes, transposed product and update, replayed as a graph.
 */
#pragma once

#include "cublas/anchors.h"
#include "cublas/blas.h"
#include "engine.h"

namespace mbopt {

/* An estimate from published figures. */
double cublas_step_seconds(const Card &card, const Job &job, int64_t batch_size);

/* The job has a team per seed. Its draws have one slot per row of a batch, and already hold a step.
 * `blas`, the rows if they are `borrowed`, and svrg's `anchors` must outlive the engine. */
std::unique_ptr<Engine> make_cublas_engine(const Card &card, const Job &job,
                                           const mbopt_problem *borrowed, const Anchors *anchors,
                                           const mbopt_sampler &sampler, const Blas &blas,
                                           cudaStream_t stream);

} // namespace mbopt
