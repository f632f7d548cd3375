#include "passes.h"

#include <algorithm>
#include <vector>

#include "cublas/step.h"
#include "kernels/launchers.h"

namespace mbopt {

/* Scores each slab of rows and adds up its losses. Then visit(slab, rows, scores, parts) may add to
 * the runs' second moments. */
template <typename Visit>
void Passes::average(const Problem &problem, int64_t most_rows, const float *weights, Visit visit,
                     double *losses, double *second_moments)
{
    constexpr int64_t MAX_SCORES = 16 << 20;
    const int64_t outputs = problem.padded_outputs, runs = problem.runs;
    const int64_t slab_rows =
        std::min({rows.slab_limit(), most_rows, mbopt_ceil_div(MAX_SCORES, outputs)});
    const int64_t part_count = loss_parts(problem, runs) * runs, kinds = second_moments ? 2 : 1;
    float *slab_scores = scores.reserve(slab_rows * outputs, "scores", stream);
    double *parts = sums.reserve(kinds * part_count + runs, "sums", stream);
    double *means = parts + kinds * part_count;
    check(cudaMemsetAsync(parts, 0, kinds * part_count * sizeof *parts, stream), "clearing sums");
    for (int64_t first = 0; first < problem.count; first += slab_rows) {
        const int64_t count = std::min(slab_rows, problem.count - first);
        const float *slab = rows.slab(first, count);
        blas.scores({count, problem.width, outputs, 1}, slab, weights, slab_scores);
        add_losses(problem, slab, slab_scores, count, parts, stream);
        visit(slab, count, slab_scores, parts + part_count);
    }
    for (int64_t kind = 0; kind < kinds; kind++) {
        finish_means(problem, parts + kind * part_count, runs, means, stream);
        copy_async(kind ? second_moments : losses, means, runs, cudaMemcpyDeviceToHost, stream);
    }
    wait(stream, "passing over the rows");
}

void Passes::mean_losses(const float *weights, int64_t count, double *losses)
{
    Problem problem = rows.problem;
    problem.runs = static_cast<int>(count);
    problem.run_pitch = problem.outputs;
    problem.padded_outputs = problem.runs * problem.outputs;
    float *padded =
        padded_weights.reserve(problem.padded_outputs * problem.width, "weights to score", stream);
    upload_weights(problem, padded, weights, problem.padded_outputs, stream);
    average(
        problem, problem.count, padded, [](auto...) {}, losses, nullptr);
}

/* Short sums are in float32 on the card, and are added up in float64 on the host. The
 * outputs that pad a run may hold stale weights, as their slopes are never used. */
void Passes::gradients(const mbopt_pass &wanted)
{
    Job job = {};
    job.problem = rows.problem;
    job.problem.delta = mbopt_pass_delta(&wanted, job.problem.delta);
    const int count = wanted.count;
    double *gradients = wanted.gradients;
    const Problem problem = with_teams(job, 1, count, count).problem;
    const int64_t line = problem.features + 1, each = problem.outputs * line;
    const int64_t pitch = problem.run_pitch * problem.width,
                  size = problem.padded_outputs * problem.width;
    float *padded = padded_weights.reserve(size, "weights to score", stream);
    float *on_card = gradient.reserve(size, "a gradient", stream);
    for (int run = 0; run < count; run++)
        upload_weights(problem, padded + run * pitch, wanted.weights + run * each, problem.outputs,
                       stream);

    std::vector<float> on_host(problem.padded_outputs * line);
    std::fill_n(gradients, count * each, 0.0);
    int64_t summed = 0, left = problem.count;
    const auto add = [&](const float *slab, int64_t taken, float *slopes, double *parts) {
        take_slopes(problem, slab, taken, slopes, stream);
        if (wanted.second_moments)
            add_squared_lengths(problem, slab, slopes, taken, parts, stream);
        blas.gradient({taken, problem.width, problem.padded_outputs, 1}, slab, slopes, summed > 0,
                      on_card);
        summed += taken;
        left -= taken;
        if (left > 0 && summed < SHORT_SUM_ROWS)
            return;
        summed = 0;
        download_weights(problem, on_host.data(), on_card, problem.padded_outputs, stream);
        wait(stream, "summing a gradient");
        for (int64_t i = 0; i < count * each; i++)
            gradients[i] += on_host[i / each * problem.run_pitch * line + i % each] /
                            static_cast<double>(problem.count);
    };
    average(problem, SHORT_SUM_ROWS, padded, add, wanted.losses, wanted.second_moments);
}

} // namespace mbopt
