/* The kernels of a pass over all the rows. Each call queues its work on `stream` and returns. */
#pragma once

#include "sparse/lists/sort.h"
#include "sparse/rows.h"

namespace mbopt::sparse {

/* A list that is cut already. Each of its segments ends with an entry whose index is `end_mark`,
 * unless it has keys, which then tell them apart. */
struct MarkedList {
    const Entry *entries;
    const Tile *tiles;
    int tile_count;
    uint32_t end_mark;
    const uint32_t *keys = nullptr;
};

/* From the host's layout to [features + 1][columns]. Any `offset_scores` of the columns are taken
 * off their intercepts. */
void weights_by_feature(const Problem &problem, const float *weights, const float *offset_scores,
                        int columns, float *by_feature, cudaStream_t stream);

/* Writes scores[rows][columns], from a list of rows. */
void score_rows(const MarkedList &rows, const float *by_feature, const Columns &columns,
                const Meeting &meeting, float *scores, cudaStream_t stream);

/* Running sums for each set of weights, as [part_count][sets]. */
struct RowSums {
    int64_t part_count;
    double *losses, *second_moments;
};

/* Adds the rows' losses to `sums`. If those have second moments it adds them too, and replaces the
 * scores by slopes. */
void sum_rows(const Problem &problem, int sets, float *scores, const RowSums &sums,
              cudaStream_t stream);

/* Writes the rows' `entries`, and then an end mark of their count for the first `marks` features,
 * of which the intercept is the last. Sorted by key, they are the transpose. */
void key_by_feature(const Problem &problem, int64_t entries, int64_t marks, KeyedList list,
                    cudaStream_t stream);

/* Adds the rows' share of the mean to gradients[columns][features + 1], from their transpose and
 * slopes[rows][columns]. The intercept's is the mean slope. */
void add_gradients(const Problem &problem, const MarkedList &features, const float *slopes,
                   const Columns &columns, const Meeting &meeting, double *gradients,
                   cudaStream_t stream);

} // namespace mbopt::sparse
