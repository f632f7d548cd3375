/* The small kernels around the engines. Each call queues its work on `stream` and returns. */
#pragma once

#include "engine.h"

namespace mbopt {

/* Writes `source`'s rows in the card's layout. All of its pointers are device memory. */
void pack_rows(const mbopt_problem &source, int64_t width, float *packed, cudaStream_t stream);

/* Fills `draws` for `count` steps from step `first`. */
void draw_steps(const mbopt_method &method, int64_t first, int64_t count, const Draws &draws,
                cudaStream_t stream);

/* Adds the losses of `count` rows, whose scores are given, to LOSS_SUMS running sums. */
constexpr int LOSS_SUMS = 512;
void add_losses(const Problem &problem, const float *rows, const float *scores, int64_t count,
                double *sums, cudaStream_t stream);

/* Sets *flag if a value is not finite, and otherwise leaves it alone. */
void flag_overflow(const float *values, int64_t count, int *flag, cudaStream_t stream);

} // namespace mbopt
