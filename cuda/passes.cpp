#include "passes.h"

#include <algorithm>
#include <vector>

#include "cublas/step.h"
#include "kernels/launchers.h"

namespace mbopt {

/* Scores each slab of rows, and has visit(slab, rows, scores, parts) add to the runs' sums. */
template <typename Visit>
void Passes::average(int64_t outputs, int64_t runs, int64_t most_rows, const float *weights,
                     Visit visit, double *means)
{
    constexpr int64_t MAX_SCORES = 16 << 20;
    const Problem &problem = rows.problem;
    const int64_t slab_rows =
        std::min({rows.slab_limit(), most_rows, mbopt_ceil_div(MAX_SCORES, outputs)});
    const int64_t part_count = loss_parts(problem, runs) * runs;
    float *slab_scores = scores.reserve(slab_rows * outputs, "scores", stream);
    double *parts = sums.reserve(part_count + runs, "sums", stream);
    check(cudaMemsetAsync(parts, 0, part_count * sizeof *parts, stream), "clearing sums");
    for (int64_t first = 0; first < problem.count; first += slab_rows) {
        const int64_t count = std::min(slab_rows, problem.count - first);
        const float *slab = rows.slab(first, count);
        blas.scores({count, problem.width, outputs, 1}, slab, weights, slab_scores);
        visit(slab, count, slab_scores, parts);
    }
    finish_means(problem, parts, runs, parts + part_count, stream);
    copy_async(means, parts + part_count, runs, cudaMemcpyDeviceToHost, stream);
    wait(stream, "passing over the rows");
}

void Passes::mean_losses(const float *weights, int64_t count, double *losses)
{
    const Problem &problem = rows.problem;
    const int64_t outputs = count * problem.outputs;
    float *padded = padded_weights.reserve(outputs * problem.width, "weights to score", stream);
    upload_weights(problem, padded, weights, outputs, stream);
    const auto add = [&](const float *slab, int64_t taken, const float *z, double *parts) {
        add_losses(problem, slab, z, taken, count, parts, stream);
    };
    average(outputs, count, problem.count, padded, add, losses);
}

/* Short sums are in float32 on the card, and are added up in float64 on the host. The
 * outputs that pad a run may hold stale weights, as their slopes are never used. */
void Passes::gradients(const float *weights, int count, double *gradients, double *second_moments)
{
    Job job = {};
    job.problem = rows.problem;
    const Problem problem = with_teams(job, 1, count, count).problem;
    const int64_t line = problem.features + 1, each = problem.outputs * line;
    const int64_t pitch = problem.run_pitch * problem.width,
                  size = problem.padded_outputs * problem.width;
    float *padded = padded_weights.reserve(size, "weights to score", stream);
    float *on_card = gradient.reserve(size, "a gradient", stream);
    for (int run = 0; run < count; run++)
        upload_weights(problem, padded + run * pitch, weights + run * each, problem.outputs,
                       stream);

    std::vector<float> on_host(problem.padded_outputs * line);
    std::fill_n(gradients, count * each, 0.0);
    int64_t summed = 0, left = problem.count;
    const auto add = [&](const float *slab, int64_t taken, float *slopes, double *parts) {
        take_slopes(problem, slab, taken, slopes, stream);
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
    average(problem.padded_outputs, count, SHORT_SUM_ROWS, padded, add, second_moments);
}

} // namespace mbopt
