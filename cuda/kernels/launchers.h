/* The small kernels around the engines. Each call queues its work on `stream` and returns. */
#pragma once

#include "engine.h"

namespace mbopt {

/* `count` rows for each of `seeds`: those that `ids` name or, without any, the first. In a graph,
 * the ids lie *step * slots further on. */
struct RowList {
    const mbopt_row_id *ids;
    int64_t count;
    int seeds = 1;
    int64_t ids_per_seed = 0, places_per_seed = 0;
    const int64_t *step = nullptr;
    int64_t slots = 0;
};

/* Writes those of `source`'s rows in the card's layout. All of its pointers are device memory. */
void pack_rows(const mbopt_problem &source, const RowList &list, int64_t width, float *packed,
               cudaStream_t stream);

/* Fills draws.ids with where the rows lie, if each seed's are packed `period` steps at a time. */
void number_places(const Draws &draws, int seeds, int64_t period, cudaStream_t stream);

/* Fills `draws` for `count` steps from step `first`, for each of `seeds` seeds. */
void draw_steps(const mbopt_method &method, int seeds, int64_t first, int64_t count,
                const Draws &draws, cudaStream_t stream);

/* A rank's rows among those of all. */
struct Share {
    int64_t first_row, rows;
};

/* How a share's members of each batch are counted. */
struct Tally {
    int64_t padded;    // the blank row fills each step up to this many
    int *of_pieces;    // room for member_pieces() a step
    int64_t *of_steps; // may be null
};

int64_t member_pieces(const mbopt_sampler &sampler);

/* As draw_steps() for one seed, but only the share's members, numbered within it. */
void draw_members(const mbopt_method &method, Share share, int64_t first, int64_t count,
                  const Draws &draws, const Tally &tally, cudaStream_t stream);

/* Writes the rows of one step, with no padding. */
void draw_batch(const mbopt_sampler &sampler, int64_t step, mbopt_row_id *ids, cudaStream_t stream);

/* Writes the job's weights as the host lays them out, unless `snapshot` is null. Sets *overflow if
 * one is not finite, and otherwise leaves it alone. */
void take_snapshot(const Job &job, float *snapshot, int *overflow, cudaStream_t stream);

/* The running sums that add_losses() keeps for each of `runs` runs. */
int64_t loss_parts(const Problem &problem, int64_t runs);

/* Adds the losses of `count` rows, whose [count][padded_outputs] scores are given, to
 * parts[loss_parts()][runs]. */
void add_losses(const Problem &problem, const float *rows, const float *scores, int64_t count,
                double *parts, cudaStream_t stream);

/* The same for the squared lengths of the rows' gradients, from their slopes. At most 32 runs. */
void add_squared_lengths(const Problem &problem, const float *rows, const float *slopes,
                         int64_t count, double *parts, cudaStream_t stream);

/* Turns those parts into each run's mean. */
void finish_means(const Problem &problem, const double *parts, int64_t runs, double *means,
                  cudaStream_t stream);

} // namespace mbopt
