/* What an engine is given, and what it does. */
#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "train/backend.h"

namespace mbopt {

/* Several outputs are worked on four at a time. */
constexpr int OUTPUT_GROUP = 4;

/* The problem on the card. A row is `width` floats, in whole 32-byte sectors:
 *
 *     scaled features | 1 for the intercept | zeros | target
 *
 * so one read brings all that a step needs of it. The weights past the intercept stay 0.
 * After the last row comes a blank one, all zeros, which adds nothing to a gradient. Batches are
 * padded with it, so that every step has the same shape. */
struct Problem {
    const float *rows;
    int64_t count, features, width;
    int outputs;
    int padded_outputs; // 1, or a multiple of OUTPUT_GROUP; the extra ones have slope 0
    mbopt_loss loss;
    float delta;
};

/* Device arrays of [padded_outputs][width]. */
struct State {
    float *weights, *velocity, *squares;
};

/* The sampler's output for a chunk of steps. */
struct Draws {
    mbopt_row_id *ids; // [steps][slots]: a batch, then the blank row
    mbopt_step *steps;
    int64_t slots;
};

/* Everything that a step reads and writes. It holds for a whole run. */
struct Job {
    Problem problem;
    mbopt_rule rule;
    State state;
    Draws draws;
};

class Engine {
public:
    virtual ~Engine() = default;

    /* Queues the first `steps` steps of the job's draws. It neither allocates nor waits. */
    virtual void run(int64_t steps) = 0;
};

} // namespace mbopt
