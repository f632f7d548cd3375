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
 *     scaled features | 1 for the intercept | zeros | its weight, if rows have any | target
 *
 * so one read brings all that a step needs of it. The weights past the intercept stay 0.
 * After the last row comes a blank one, all zeros, which adds nothing to a gradient. Batches are
 * padded with it, so that every step has the same shape. */
struct Problem {
    const float *rows;
    int64_t count, features, width;
    int outputs; // of one run
    mbopt_loss loss;
    float delta;
    bool weighted;
    int most_loss_parts = 32 << 10; // for each run; one block adds them up

    // A team's runs share their rows, so they are only more outputs.
    int runs;
    int run_pitch;      // from one run's outputs to the next: 1, or a multiple of OUTPUT_GROUP
    int padded_outputs; // of all of them, likewise; the extra ones have a rate of 0
};

/* Slopes are found a bundle at a time: the groups of one run with several outputs, which softmax
 * couples, or else one group of runs. */
MBOPT_INLINE int bundle_groups(const Problem &problem)
{
    return (problem.run_pitch + OUTPUT_GROUP - 1) / OUTPUT_GROUP;
}

MBOPT_INLINE int bundles_per_row(const Problem &problem)
{
    return problem.outputs > 1 ? problem.runs : (problem.runs + OUTPUT_GROUP - 1) / OUTPUT_GROUP;
}

/* Device arrays of [teams][padded_outputs][width]. */
struct State {
    float *weights, *velocity, *squares;
};

/* The sampler's output for a chunk of steps. */
struct Draws {
    mbopt_row_id *ids; // [seeds][steps][slots]: a batch, then the blank row
    mbopt_step *steps;
    int64_t slots, ids_per_seed;
};

/* Everything that a cohort's steps read and write. Each seed's runs are divided among teams. */
struct Job {
    Problem problem;
    mbopt_rule rule;
    State state;
    Draws draws;
    const mbopt_tuning *tunings; // [teams][padded_outputs]
    int teams, teams_per_seed;
};

inline int pad_outputs(int outputs)
{
    return outputs == 1 ? 1 : static_cast<int>(mbopt_round_up(outputs, OUTPUT_GROUP));
}

/* The job's shape when each of `seeds` has `tunings` runs, `runs_per_team` to a team. */
inline Job with_teams(Job job, int seeds, int tunings, int runs_per_team)
{
    job.problem.runs = runs_per_team;
    job.problem.run_pitch = pad_outputs(job.problem.outputs);
    job.problem.padded_outputs = pad_outputs(runs_per_team * job.problem.run_pitch);
    job.teams_per_seed = tunings / runs_per_team;
    job.teams = seeds * job.teams_per_seed;
    return job;
}

/* The weights of all the job's runs, without padding. */
inline int64_t snapshot_size(const Job &job)
{
    return (job.problem.features + 1) * job.problem.outputs * job.problem.runs * job.teams;
}

class Engine {
public:
    virtual ~Engine() = default;

    /* Queues `steps` steps of the job's draws, from `first`: either 0, or where the last call
     * ended. It allocates nothing, and waits only to stream rows or to sum through MPI. */
    virtual void run(int64_t first, int64_t steps) = 0;
};

} // namespace mbopt
