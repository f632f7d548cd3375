#include "sparse/passes.h"

#include <algorithm>

#include "kernels/launchers.h"
#include "sparse/lists/tiles.h"
#include "train/sparse_rows.h"

namespace mbopt::sparse {
namespace {

constexpr int64_t TILE_ENTRIES = 512;

int tiles_for(int64_t entries)
{
    return static_cast<int>(mbopt_ceil_div(entries, TILE_ENTRIES));
}

/* As much of a dense problem as its means over the rows need. */
mbopt::Problem averaged_over(const Problem &problem)
{
    mbopt::Problem dense = {};
    dense.count = problem.count;
    return dense;
}

} // namespace

/* A slab's transpose lists every feature, so it takes enough entries to outweigh them. */
Passes::Passes(const Rows &rows, int64_t usual_entries, cudaStream_t stream)
    : rows(rows), usual_entries(usual_entries), stream(stream)
{
    const Problem &problem = rows.problem;
    const auto is_full = [&](RowRange range) {
        return entries_of(range) >= int64_t{4} * problem.features &&
               std::max(entries_of(range) / 2, range.count * problem.outputs) >= usual_entries;
    };
    for (RowRange range = {0, 0}; range.first < problem.count;
         range = {range.first + range.count, 0}) {
        while (range.first + range.count < problem.count && !is_full(range))
            range.count++;
        const int tiles = tiles_for(entries_of(range));
        Slab &slab = slabs.emplace_back();
        slab.rows = range;
        slab.row_tiles = allocate<Tile>(tiles, "the rows' tiles");
        slab.by_row = {problem.entries + rows.start_of(range.first), slab.row_tiles.get(), tiles,
                       problem.features};
        cut_tiles({problem.starts + range.first, 1, range.count, tiles, 0}, slab.row_tiles.get(),
                  stream);
        most_rows = std::max(most_rows, range.count);
        most_tiles = mbopt_max(most_tiles, tiles_for(entries_of(range) + problem.features + 1));
    }
}

int64_t Passes::entries_of(RowRange range) const
{
    return rows.start_of(range.first + range.count) - rows.start_of(range.first);
}

void Passes::transpose_slabs()
{
    const Problem &problem = rows.problem;
    const char *what = "the transposed rows";
    const int64_t marks = problem.features + int64_t{1}, most = most_tiles * TILE_ENTRIES;
    const auto keys = allocate<uint32_t>(2 * most, what);
    const auto entries = allocate<Entry>(most, what);
    GrowingBuffer<char> room;
    room.reserve(sort_bytes(most, marks), what, stream);
    for (Slab &slab : slabs) {
        const int64_t count = entries_of(slab.rows) + marks;
        const int tiles = tiles_for(count);
        slab.feature_tiles = allocate<Tile>(tiles, what);
        Buffer<Entry> transpose = allocate<Entry>(count, what);
        const KeyedList from = {keys.get(), entries.get()},
                        to = {from.keys + most, transpose.get()};
        key_by_feature(problem, slab.rows, count - marks, from, stream);
        sort_entries(from, to, count, marks, room, stream);
        cut_tiles({problem.starts + slab.rows.first, 1, slab.rows.count, tiles, 0, to.keys, marks},
                  slab.feature_tiles.get(), stream);
        wait(stream, "transposing the rows");
        slab.by_feature = {to.entries, slab.feature_tiles.get(), tiles,
                           static_cast<uint32_t>(slab.rows.count)};
        slab.transpose = std::move(transpose);
    }
}

const float *Passes::upload_weights(const float *weights, int columns)
{
    const Problem &problem = rows.problem;
    const int64_t line = problem.features + int64_t{1}, size = columns * line;
    float *as_given = given.reserve(size + columns, "weights to score", stream);
    float *turned = by_feature.reserve(size, "weights to score", stream);
    copy_async(as_given, weights, size, cudaMemcpyHostToDevice, stream);
    if (problem.offsets) {
        std::vector<float> offset_scores(columns);
        for (int column = 0; column < columns; column++)
            offset_scores[column] =
                static_cast<float>(mbopt_offset_score(&rows.source, weights + column * line));
        copy_async(as_given + size, offset_scores.data(), columns, cudaMemcpyHostToDevice, stream);
        wait(stream, "uploading weights");
    }
    weights_by_feature(problem, as_given, problem.offsets ? as_given + size : nullptr, columns,
                       turned, stream);
    return turned;
}

/* The card left the offsets out, and put the mean slope in the intercept's place. */
void Passes::heed_offsets(double *gradients, int columns) const
{
    const mbopt_problem &source = rows.source;
    const int64_t features = source.rows.features;
    for (int column = 0; column < columns; column++, gradients += features + 1) {
        for (int64_t j = 0; source.offsets && j < features; j++)
            gradients[j] -= source.offsets[j] * gradients[features];
        if (!source.intercept)
            gradients[features] = 0.0;
    }
}

/* Gradients need the transpose. Without `kept`, each slab's scores replace the last one's. */
Passes::Totals Passes::queue_pass(const Problem &problem, const float *turned, int sets,
                                  bool with_gradients, float *kept)
{
    if (with_gradients && !slabs.back().transpose)
        transpose_slabs();
    const Columns columns = make_columns(sets * problem.outputs);
    float *slab_scores = kept ? kept : scores.reserve(most_rows * columns.count, "scores", stream);
    const Meeting meeting = {shared_sums.reserve(most_tiles * columns.count, "sums", stream),
                             arrivals.reserve(most_tiles * columns.groups, "sums", stream)};
    const auto zeros = [&](GrowingBuffer<double> &buffer, int64_t count, const char *what) {
        double *sums = buffer.reserve(count, what, stream);
        check(cudaMemsetAsync(sums, 0, count * sizeof *sums, stream), "clearing sums");
        return sums;
    };
    const int64_t part_count = loss_parts(averaged_over(problem), sets), parts = part_count * sets;
    Totals totals = {{part_count, zeros(row_sums, 2 * parts, "sums"), nullptr}, nullptr};
    if (with_gradients) {
        totals.sums.second_moments = totals.sums.losses + parts;
        totals.gradients = zeros(gradient, sets * mbopt_weight_count(&rows.source), "a gradient");
    }

    for (const Slab &slab : slabs) {
        score_rows(slab.by_row, turned, columns, meeting, slab_scores, stream);
        sum_rows(problem, slab.rows, sets, slab_scores, totals.sums, stream);
        if (with_gradients)
            add_gradients(problem, slab.by_feature, slab_scores, columns, meeting, totals.gradients,
                          stream);
        if (kept)
            slab_scores += slab.rows.count * columns.count;
    }
    return totals;
}

const double *Passes::keep_slopes(const float *turned, int sets, float *slopes)
{
    return queue_pass(rows.problem, turned, sets, true, slopes).gradients;
}

void Passes::pass_once(const mbopt_pass &results)
{
    Problem problem = rows.problem;
    problem.delta = mbopt_pass_delta(&results, problem.delta);
    const int sets = results.count, columns = sets * problem.outputs;
    double *on_card = means.reserve(sets, "sums", stream);
    const Totals totals = queue_pass(problem, upload_weights(results.weights, columns), sets,
                                     results.gradients != nullptr, nullptr);
    const auto fetch_means = [&](const double *running, double *to) {
        finish_means(averaged_over(problem), running, sets, on_card, stream);
        copy_async(to, on_card, sets, cudaMemcpyDeviceToHost, stream);
    };
    fetch_means(totals.sums.losses, results.losses);
    if (results.second_moments)
        fetch_means(totals.sums.second_moments, results.second_moments);
    if (results.gradients)
        copy_async(results.gradients, totals.gradients, sets * mbopt_weight_count(&rows.source),
                   cudaMemcpyDeviceToHost, stream);
    wait(stream, "passing over the rows");
    if (results.gradients)
        heed_offsets(results.gradients, columns);
}

void Passes::gradients(const mbopt_pass &wanted)
{
    const int64_t each = mbopt_weight_count(&rows.source);
    const int64_t floats = std::max(each, (most_rows + most_tiles) * rows.problem.outputs);
    const int64_t at_once = mbopt_ceil_div(4 * usual_entries, floats);
    for (int64_t first = 0; first < wanted.count; first += at_once)
        pass_once({wanted.weights + first * each,
                   static_cast<int>(std::min(at_once, wanted.count - first)), wanted.smoothing,
                   wanted.losses + first,
                   wanted.gradients ? wanted.gradients + first * each : nullptr,
                   wanted.second_moments ? wanted.second_moments + first : nullptr});
}

void Passes::mean_losses(const float *weights, int64_t count, double *losses)
{
    gradients({weights, static_cast<int>(count), 0.0f, losses, nullptr, nullptr});
}

} // namespace mbopt::sparse
