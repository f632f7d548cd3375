#include "sparse/passes.h"

#include <algorithm>

#include "kernels/launchers.h"
#include "train/sparse_rows.h"

namespace mbopt::sparse {
namespace {

/* As much of a dense problem as a mean over its rows needs. */
mbopt::Problem averaged_over(int64_t rows)
{
    mbopt::Problem dense = {};
    dense.count = rows;
    return dense;
}

} // namespace

Passes::Passes(const Rows &rows, const Allowance &allowance, cudaStream_t stream)
    : rows(rows), usual_entries(allowance.usual_entries), stream(stream),
      slabs(rows, allowance, stream)
{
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

/* Unless they are kept on the card, each slab's scores replace the last one's. */
Passes::Totals Passes::queue_pass(float delta, const float *turned, int sets, bool with_gradients,
                                  KeptSlopes kept)
{
    const Columns columns = make_columns(sets * rows.problem.outputs);
    const bool in_place = kept.values && !kept.on_host;
    float *scratch =
        scores.reserve(in_place ? 0 : slabs.most_rows * columns.count, "scores", stream);
    const Meeting meeting = {shared_sums.reserve(slabs.most_tiles * columns.count, "sums", stream),
                             arrivals.reserve(slabs.most_tiles * columns.groups, "sums", stream)};
    const auto zeros = [&](GrowingBuffer<double> &buffer, int64_t count, const char *what) {
        double *sums = buffer.reserve(count, what, stream);
        check(cudaMemsetAsync(sums, 0, count * sizeof *sums, stream), "clearing sums");
        return sums;
    };
    const int64_t part_count = loss_parts(averaged_over(slabs.most_rows), sets);
    const int64_t parts = part_count * sets;
    Totals totals = {{part_count, zeros(row_sums, 2 * parts, "sums"), nullptr}, nullptr};
    if (with_gradients) {
        totals.sums.second_moments = totals.sums.losses + parts;
        totals.gradients = zeros(gradient, sets * mbopt_weight_count(&rows.source), "a gradient");
    }

    slabs.for_each(with_gradients, [&](Slab slab) {
        const int64_t count = slab.problem.count * columns.count;
        float *own = in_place ? kept.values : scratch;
        slab.problem.delta = delta;
        score_rows(slab.by_row, turned, columns, meeting, own, stream);
        sum_rows(slab.problem, sets, own, totals.sums, stream);
        if (with_gradients)
            add_gradients(rows.problem, slab.by_feature, own, columns, meeting, totals.gradients,
                          stream);
        if (kept.on_host)
            copy_async(kept.values, own, count, cudaMemcpyDeviceToHost, stream);
        if (kept.values)
            kept.values += count;
    });
    return totals;
}

const double *Passes::keep_slopes(const float *turned, int sets, KeptSlopes slopes)
{
    return queue_pass(rows.problem.delta, turned, sets, true, slopes).gradients;
}

void Passes::pass_once(const mbopt_pass &results)
{
    const int sets = results.count, columns = sets * rows.problem.outputs;
    double *on_card = means.reserve(sets, "sums", stream);
    const Totals totals = queue_pass(mbopt_pass_delta(&results, rows.problem.delta),
                                     upload_weights(results.weights, columns), sets,
                                     results.gradients != nullptr, {});
    const auto fetch_means = [&](const double *running, double *to) {
        finish_means(averaged_over(slabs.most_rows), running, sets, on_card, stream);
        copy_async(to, on_card, sets, cudaMemcpyDeviceToHost, stream);
    };
    fetch_means(totals.sums.losses, results.losses);
    if (results.second_moments)
        fetch_means(totals.sums.second_moments, results.second_moments);
    if (results.gradients)
        copy_async(results.gradients, totals.gradients, sets * mbopt_weight_count(&rows.source),
                   cudaMemcpyDeviceToHost, stream);
    wait(stream, "passing over the rows");
    // Running sums for more rows than a slab has would stay empty, so the means are over that many.
    const double share =
        static_cast<double>(slabs.most_rows) / static_cast<double>(rows.problem.count);
    for (double *found : {results.losses, results.second_moments})
        for (int set = 0; found && set < sets; set++)
            found[set] *= share;
    if (results.gradients)
        heed_offsets(results.gradients, columns);
}

void Passes::gradients(const mbopt_pass &wanted)
{
    const int64_t each = mbopt_weight_count(&rows.source);
    const int64_t floats =
        std::max(each, (slabs.most_rows + slabs.most_tiles) * rows.problem.outputs);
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
