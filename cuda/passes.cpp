#include "passes.h"

#include <algorithm>

#include "cublas/step.h"
#include "kernels/launchers.h"

namespace mbopt {

/* Scores each slab of rows and adds up its losses. Then visit(problem, slab, rows, scores, parts)
 * may add to the runs' second moments. */
template <typename Visit>
void Passes::average(Problem problem, int64_t most_rows, const float *weights, Visit visit,
                     double *losses, double *second_moments)
{
    constexpr int64_t MAX_SCORES = 16 << 20;
    const int64_t outputs = problem.padded_outputs, runs = problem.runs;
    const int64_t most_scores = std::min(MAX_SCORES, rows.portion / 4 + 1);
    const int64_t slab_rows =
        std::min({rows.slab_limit(), most_rows, mbopt_ceil_div(most_scores, outputs)});
    problem.most_loss_parts =
        static_cast<int>(std::min<int64_t>(problem.most_loss_parts, rows.portion / 16 / runs + 1));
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
        visit(problem, slab, count, slab_scores, parts + part_count);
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

/* Short sums are in float32, and are added up in float64. The
 * outputs that pad a run may hold stale weights, as their slopes are never used. */
void Passes::gradients(const mbopt_pass &wanted)
{
    Job job = {};
    job.problem = rows.problem;
    job.problem.delta = mbopt_pass_delta(&wanted, job.problem.delta);
    const int count = wanted.count;
    const Problem problem = with_teams(job, 1, count, count).problem;
    const int64_t line = problem.features + 1, each = problem.outputs * line;
    const int64_t pitch = problem.run_pitch * problem.width,
                  size = problem.padded_outputs * problem.width;
    float *padded = padded_weights.reserve(size, "weights to score", stream);
    float *on_card = gradient.reserve(size, "a gradient", stream);
    for (int run = 0; run < count; run++)
        upload_weights(problem, padded + run * pitch, wanted.weights + run * each, problem.outputs,
                       stream);

    double *long_sum = long_sums.reserve(size, "a gradient", stream);
    int64_t summed = 0, left = problem.count;
    const auto add = [&](const Problem &summing, const float *slab, int64_t taken, float *slopes,
                         double *parts) {
        take_slopes(problem, slab, taken, slopes, stream);
        if (wanted.second_moments)
            add_squared_lengths(summing, slab, slopes, taken, parts, stream);
        blas.gradient({taken, problem.width, problem.padded_outputs, 1}, slab, slopes, summed > 0,
                      on_card);
        summed += taken;
        left -= taken;
        if (left > 0 && summed < SHORT_SUM_ROWS)
            return;
        carry_gradient(problem, on_card, left + summed < problem.count, long_sum, {}, stream);
        summed = 0;
        if (left == 0)
            for (int run = 0; run < count; run++)
                download_weights(problem, wanted.gradients + run * each, long_sum + run * pitch,
                                 problem.outputs, stream);
    };
    average(problem, SHORT_SUM_ROWS, padded, add, wanted.losses, wanted.second_moments);
    for (int64_t i = 0; i < count * each; i++)
        wanted.gradients[i] /= static_cast<double>(problem.count);
}

} // namespace mbopt
