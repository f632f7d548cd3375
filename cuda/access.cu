#include "access.h"

#include <algorithm>
#include <vector>

#include "kernels/grid_stride.cuh"
#include "kernels/source.cuh"
#include "kernels/step_math.cuh"
#include "rows.h"
#include "runtime/calls.h"
#include "runtime/card.h"

namespace mbopt {
namespace {

constexpr int64_t ENOUGH_THREADS = 128 << 10; // to keep the memory of a large card busy

template <typename Work>
mbopt_status with_card(int card, Work work)
{
    return guarded([&] { on_card(card, work); });
}

template <typename T>
Buffer<T> upload(const T *values, int64_t count, const char *what)
{
    Buffer<T> buffer = allocate<T>(count, what);
    copy_async(buffer.get(), values, count, cudaMemcpyHostToDevice, nullptr);
    return buffer;
}

template <typename T>
void download(T *to, const Buffer<T> &from, int64_t count)
{
    copy_async(to, from.get(), count, cudaMemcpyDeviceToHost, nullptr);
    wait(nullptr, "reading the rows");
}

/* Split: one thread per value. */
__global__ void pick_kernel(mbopt_rows rows, const mbopt_row_id *__restrict__ ids, int64_t count,
                            float *__restrict__ picked)
{
    for (int64_t i = first_item(); i < count * rows.features; i += item_stride())
        picked[i] = mbopt_row_value(&rows, ids[i / rows.features], i % rows.features);
}

/* Part of a column. The sums are about its first value, so that an offset costs no digits. */
struct ColumnPart {
    float lowest, highest, origin;
    mbopt_row_id unfit_row;
    double sum, sum_of_squares;
};

/* Split: one thread per column and every `part_count`-th row, so a warp reads adjacent values. */
__global__ void survey_kernel(mbopt_rows rows, int64_t part_count, ColumnPart *__restrict__ parts)
{
    for (int64_t i = first_item(); i < part_count * rows.features; i += item_stride()) {
        const int64_t j = i % rows.features;
        const float origin = mbopt_row_value(&rows, 0, j);
        ColumnPart part = {origin, origin, origin, static_cast<mbopt_row_id>(rows.count), 0.0, 0.0};
#pragma unroll 4
        for (int64_t row = i / rows.features; row < rows.count; row += part_count) {
            const float x = mbopt_row_value(&rows, row, j);
            const double offset = static_cast<double>(x) - origin;
            part.lowest = fminf(part.lowest, x);
            part.highest = fmaxf(part.highest, x);
            part.sum += offset;
            part.sum_of_squares += offset * offset;
            if (!isfinite(x) && row < part.unfit_row)
                part.unfit_row = row;
        }
        parts[i] = part;
    }
}

struct NormPart {
    double sum, largest;
};

/* Split: one warp per part, with every `part_count`-th row. */
__global__ void norms_kernel(mbopt_problem source, int64_t part_count, NormPart *__restrict__ parts)
{
    for (int64_t i = first_item() / WARP; i < part_count; i += item_stride() / WARP) {
        NormPart part = {};
        for (int64_t row = i; row < source.rows.count; row += part_count) {
            float length[1] = {};
            for (int64_t j = lane_index(); j <= source.rows.features; j += WARP) {
                const float x = scaled_value(source, row, j);
                length[0] += x * x;
            }
            sum_across_lanes(length, WARP);
            length[0] *= mbopt_row_weight(&source, row);
            part = {part.sum + length[0], fmax(part.largest, static_cast<double>(length[0]))};
        }
        if (lane_index() == 0)
            parts[i] = part;
    }
}

/* Split: one warp per row and group of outputs. Bytes: reads a row once from memory, and again from
 * the cache for each further group. */
__global__ void scores_kernel(mbopt_problem source, const float *__restrict__ weights, int groups,
                              float *__restrict__ scores)
{
    const int64_t line = source.rows.features + 1;
    for (int64_t i = first_item() / WARP; i < source.rows.count * groups;
         i += item_stride() / WARP) {
        const int64_t row = i / groups, first = i % groups * OUTPUT_GROUP;
        float sums[OUTPUT_GROUP] = {};
        for (int64_t j = lane_index(); j < line; j += WARP) {
            const float x = scaled_value(source, row, j);
#pragma unroll
            for (int k = 0; k < OUTPUT_GROUP; k++)
                sums[k] += first + k < source.outputs ? x * weights[(first + k) * line + j] : 0.0f;
        }
        sum_across_lanes(sums, WARP);
#pragma unroll
        for (int k = 0; k < OUTPUT_GROUP; k++)
            if (lane_index() == k && first + k < source.outputs)
                scores[row * source.outputs + first + k] = sums[k];
    }
}

} // namespace

mbopt_status locate(const void *pointer, const char *name, int *card)
{
    return guarded(
        [&] { *card = name ? require_device_pointer(pointer, name) : card_holding(pointer); });
}

mbopt_status copy_bytes(int card, void *to, const void *from, size_t bytes)
{
    return with_card(card, [&] {
        check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, nullptr), "copying");
        wait(nullptr, "copying");
    });
}

mbopt_status pick_rows(const mbopt_rows *rows, const mbopt_row_id *ids, int64_t count, float *to)
{
    return with_card(rows->card, [&] {
        const auto listed = upload(ids, count, "row indices");
        const auto picked = allocate<float>(count * rows->features, "a few rows");
        launch_over(count * rows->features, nullptr, pick_kernel, *rows, listed.get(), count,
                    picked.get());
        download(to, picked, count * rows->features);
    });
}

mbopt_status survey_rows(const mbopt_rows *rows, mbopt_column *columns, int64_t *unfit_row)
{
    return with_card(rows->card, [&] {
        constexpr int FEWEST_ROWS_EACH = 64; // or the parts would cost more to fetch than to find
        const int64_t features = rows->features;
        const int64_t part_count = std::min(mbopt_ceil_div(rows->count, FEWEST_ROWS_EACH),
                                            mbopt_ceil_div(ENOUGH_THREADS, features));
        std::vector<ColumnPart> parts(part_count * features);
        const auto found = allocate<ColumnPart>(part_count * features, "the columns' ranges");
        launch_over(part_count * features, nullptr, survey_kernel, *rows, part_count, found.get());
        download(parts.data(), found, part_count * features);

        *unfit_row = rows->count;
        for (int64_t i = 0; i < part_count * features; i++) {
            *unfit_row = std::min<int64_t>(*unfit_row, parts[i].unfit_row);
            ColumnPart &whole = parts[i % features];
            if (i < features)
                continue;
            whole.lowest = std::min(whole.lowest, parts[i].lowest);
            whole.highest = std::max(whole.highest, parts[i].highest);
            whole.sum += parts[i].sum;
            whole.sum_of_squares += parts[i].sum_of_squares;
        }
        const auto count = static_cast<double>(rows->count);
        for (int64_t j = 0; j < features; j++) {
            const double offset = parts[j].sum / count;
            columns[j] = {parts[j].lowest, parts[j].highest, parts[j].origin + offset,
                          std::max(0.0, parts[j].sum_of_squares / count - offset * offset)};
        }
    });
}

mbopt_status measure_rows(const mbopt_problem *problem, double *mean, double *largest)
{
    return with_card(problem->rows.card, [&] {
        mbopt_problem rows_alone = *problem;
        rows_alone.targets = nullptr;
        const Source source(rows_alone, nullptr);
        const int64_t part_count = std::min(problem->rows.count, 2 * ENOUGH_THREADS / WARP);
        std::vector<NormPart> parts(part_count);
        const auto found = allocate<NormPart>(part_count, "the rows' lengths");
        launch_over(part_count * WARP, nullptr, norms_kernel, source.problem, part_count,
                    found.get());
        download(parts.data(), found, part_count);
        *mean = *largest = 0.0;
        for (const NormPart &part : parts) {
            *mean += part.sum / static_cast<double>(problem->rows.count);
            *largest = std::max(*largest, part.largest);
        }
    });
}

mbopt_status score_rows(const mbopt_problem *problem, const float *weights, float *scores)
{
    return with_card(problem->rows.card, [&] {
        const Source source(*problem, nullptr);
        const int64_t rows = problem->rows.count;
        const auto groups = static_cast<int>(mbopt_ceil_div(problem->outputs, OUTPUT_GROUP));
        const auto model = upload(weights, mbopt_weight_count(problem), "the model");
        const auto found = allocate<float>(rows * problem->outputs, "scores");
        launch_over(rows * groups * WARP, nullptr, scores_kernel, source.problem, model.get(),
                    groups, found.get());
        download(scores, found, rows * problem->outputs);
    });
}

} // namespace mbopt
