#include "sparse/products.h"

#include "math/loss.h"
#include "sparse/lists/search.cuh"
#include "sparse/lists/sums.cuh"

namespace mbopt::sparse {

/* Split: one thread per weight written. Adjacent features are read by adjacent warps. */
static __global__ void by_feature_kernel(Problem problem, const float *__restrict__ weights,
                                         const float *__restrict__ offset_scores, int columns,
                                         float *__restrict__ by_feature)
{
    const int64_t line = problem.features + int64_t{1};
    for (int64_t i = first_item(); i < line * columns; i += item_stride()) {
        const int64_t feature = i / columns, column = i - feature * columns;
        float weight = weights[column * line + feature];
        if (feature == problem.features)
            weight = problem.intercept ? weight - (offset_scores ? offset_scores[column] : 0) : 0;
        by_feature[i] = weight;
    }
}

void weights_by_feature(const Problem &problem, const float *weights, const float *offset_scores,
                        int columns, float *by_feature, cudaStream_t stream)
{
    launch_over((problem.features + int64_t{1}) * columns, stream, by_feature_kernel, problem,
                weights, offset_scores, columns, by_feature);
}

/* One column of a marked list times factors[index][columns]. */
struct MarkedProduct {
    static constexpr bool KEYED = false;

    __device__ Term term(int64_t place) const
    {
        const uint2 entry = __ldg(reinterpret_cast<const uint2 *>(list.entries + place));
        const bool ends = entry.x == list.end_mark;
        return {ends ? end.index : entry.x, ends ? end.value : __uint_as_float(entry.y), ends, 0};
    }

    __device__ float factor(uint32_t index) const
    {
        return __ldg(line_of(factors, index, columns));
    }

    const MarkedList &list;
    Entry end; // what an end mark counts as
    const float *factors;
    unsigned columns;
};

struct ScoreProduct : MarkedProduct {
    __device__ void finish(uint32_t row, float sum) const
    {
        *line_of(scores, row, columns) = sum;
    }

    float *scores;
};

struct GradientProduct : MarkedProduct {
    __device__ void finish(uint32_t feature, float sum) const
    {
        if (sum != 0.0f)
            gradient[feature] += sum * per_row;
    }

    double *gradient;
    double per_row;
};

struct KeyedGradientProduct : GradientProduct {
    static constexpr bool KEYED = true;

    __device__ Term term(int64_t place) const
    {
        const uint32_t key = list.keys[place];
        const Entry entry = list.entries[place];
        return {entry.index, entry.value, list.keys[place + 1] != key, key};
    }
};

template <typename ProductFor>
static __device__ void sum_list(const MarkedList &list, const Columns &columns,
                                const Meeting &meeting, ProductFor product_for)
{
    const Crew launch = {static_cast<int>(first_item() / WARP),
                         static_cast<int>(item_stride() / WARP), false};
    sum_segments(
        list.tile_count, [&](int i) { return list.tiles[i]; }, columns, meeting, launch,
        product_for);
}

/* Split: one warp per tile and group of columns, as in the next kernel.
 * Bytes: streams 8 an entry, and gathers a line of factors for each from the caches.
 * Order: a tile is summed in float32, and the tiles of a segment in float64. */
static __global__ void scores_kernel(MarkedList rows, const float *by_feature, Columns columns,
                                     Meeting meeting, float *scores)
{
    const auto count = static_cast<unsigned>(columns.count);
    const Entry intercept = {rows.end_mark, 1.0f};
    sum_list(rows, columns, meeting, [&](int column) {
        return ScoreProduct{{rows, intercept, by_feature + column, count}, scores + column};
    });
}

template <typename Product>
static __global__ void gradients_kernel(MarkedList features, const float *slopes, Columns columns,
                                        Meeting meeting, int64_t line, double per_row,
                                        double *gradients)
{
    const auto count = static_cast<unsigned>(columns.count);
    sum_list(features, columns, meeting, [&](int column) {
        double *own = gradients + column * line;
        return Product{GradientProduct{{features, {}, slopes + column, count}, own, per_row}};
    });
}

static int64_t threads_for(const MarkedList &list, const Columns &columns)
{
    return int64_t{list.tile_count} * columns.groups * WARP;
}

void score_rows(const MarkedList &rows, const float *by_feature, const Columns &columns,
                const Meeting &meeting, float *scores, cudaStream_t stream)
{
    launch_over(threads_for(rows, columns), stream, scores_kernel, rows, by_feature, columns,
                meeting, scores);
}

void add_gradients(const Problem &problem, const MarkedList &features, const float *slopes,
                   const Columns &columns, const Meeting &meeting, double *gradients,
                   cudaStream_t stream)
{
    const auto kernel =
        features.keys ? gradients_kernel<KeyedGradientProduct> : gradients_kernel<GradientProduct>;
    launch_over(threads_for(features, columns), stream, kernel, features, slopes, columns, meeting,
                problem.features + int64_t{1}, 1.0 / static_cast<double>(problem.count), gradients);
}

/* Replaces one row's scores by its slopes, and returns the sum of their squares. */
static __device__ double take_slopes(const Problem &problem, Label label, float *scores)
{
    const bool softmax = mbopt_loss_is_softmax(problem.loss, problem.outputs);
    const float total = softmax ? mbopt_softmax_shares(scores, problem.outputs) : 0.0f;
    double squares = 0.0;
    for (int k = 0; k < problem.outputs; k++) {
        const float y = mbopt_output_target(problem.loss, label.target, k, problem.outputs);
        const float slope =
            label.weight * (softmax ? mbopt_softmax_slope(scores[k], total, label.target, k)
                                    : mbopt_loss_slope(problem.loss, scores[k], y, problem.delta));
        scores[k] = slope;
        squares += static_cast<double>(slope) * slope;
    }
    return squares;
}

/* Split: one thread per running sum, with one set and every `part_count`-th row. */
static __global__ void rows_kernel(Problem problem, int sets, float *scores, RowSums sums)
{
    for (int64_t i = first_item(); i < sums.part_count * sets; i += item_stride()) {
        double loss = 0.0, second_moment = 0.0;
        for (int64_t row = i / sets, item = i; row < problem.count;
             row += sums.part_count, item += sums.part_count * sets) {
            const Label label = problem.labels[row];
            float *own = scores + item * problem.outputs;
            loss += label.weight * mbopt_row_loss(problem.loss, problem.delta, own, 1,
                                                  problem.outputs, label.target);
            if (sums.second_moments)
                second_moment += take_slopes(problem, label, own) * problem.squared_lengths[row];
        }
        sums.losses[i] += loss;
        if (sums.second_moments)
            sums.second_moments[i] += second_moment;
    }
}

void sum_rows(const Problem &problem, int sets, float *scores, const RowSums &sums,
              cudaStream_t stream)
{
    launch_over(sums.part_count * sets, stream, rows_kernel, problem, sets, scores, sums);
}

static __global__ void key_kernel(Problem problem, int64_t entries, int64_t marks, KeyedList list)
{
    for_each_place(problem.starts, problem.count, [&](int64_t place, int64_t row, int64_t) {
        const Entry entry = problem.entries[problem.starts[0] + place];
        list.keys[place] = entry.index;
        list.entries[place] = {static_cast<uint32_t>(row),
                               entry.index == problem.features ? 1.0f : entry.value};
    });
    for (int64_t feature = first_item(); feature < marks; feature += item_stride()) {
        list.keys[entries + feature] = static_cast<uint32_t>(feature);
        list.entries[entries + feature] = {static_cast<uint32_t>(problem.count), 0.0f};
    }
}

void key_by_feature(const Problem &problem, int64_t entries, int64_t marks, KeyedList list,
                    cudaStream_t stream)
{
    launch_over(threads_for_places(entries + marks), stream, key_kernel, problem, entries, marks,
                list);
}

} // namespace mbopt::sparse
