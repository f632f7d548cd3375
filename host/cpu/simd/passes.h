/* Passes over a run of rows in file order. */
#pragma once

#include "cpu/simd/tile.h"

/* Packs as many rows from `first` as a tile holds, and returns how many that is. */
static int pack_run(const mbopt_cpu_model *model, float *tile, int64_t first, int64_t end)
{
    const int count = (int)mbopt_min(model->tile_rows, end - first);
    const int lookahead = lookahead_rows(&model->problem.rows);
    for (int i = 0; i < count; i++)
        pack_row(model, first + i, mbopt_min(first + i + lookahead, end - 1),
                 tile + i * model->width);
    return count;
}

static int score_run(const mbopt_cpu_model *model, const mbopt_cpu_scratch *scratch, int64_t first,
                     int64_t end)
{
    const int count = pack_run(model, scratch->tile, first, end);
    score_tile(model, scratch, count);
    return count;
}

/* The commonest loss gets a loop that vectorises; its exp and log would otherwise dominate. */
static double binary_logistic_sum(const float *scores, const float *targets, int count)
{
    double sum = 0.0;
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < count; i++)
        sum += mbopt_row_loss(MBOPT_LOSS_LOGISTIC, 0.0f, scores + i, SCORE_STRIDE, 1, targets[i]);
    return sum;
}

static double sum_losses(const mbopt_cpu_model *model, const mbopt_cpu_scratch *scratch,
                         int64_t first, int64_t end)
{
    const mbopt_problem *problem = &model->problem;
    const unsigned before = flush_subnormals();
    double sum = 0.0;
    for (int64_t row = first; row < end; row += model->tile_rows) {
        const int count = score_run(model, scratch, row, end);
        if (problem->loss == MBOPT_LOSS_LOGISTIC && problem->outputs == 1) {
            sum += binary_logistic_sum(scratch->scores, problem->targets + row, count);
            continue;
        }
        for (int i = 0; i < count; i++)
            sum += mbopt_row_loss(problem->loss, problem->delta, scratch->scores + i, SCORE_STRIDE,
                                  problem->outputs, problem->targets[row + i]);
    }
    restore_subnormals(before);
    return sum;
}

static void write_scores(const mbopt_cpu_model *model, const mbopt_cpu_scratch *scratch,
                         int64_t first, int64_t end, float *scores)
{
    const unsigned before = flush_subnormals();
    for (int64_t row = first; row < end; row += model->tile_rows) {
        const int count = score_run(model, scratch, row, end);
        for (int i = 0; i < count; i++)
            for (int k = 0; k < model->problem.outputs; k++)
                *scores++ = scratch->scores[k * SCORE_STRIDE + i];
    }
    restore_subnormals(before);
}

/* Returns lanes that are 0, or NaN where a value was not finite. */
MBOPT_INLINE vec widen_extremes(const float *tile, int count, int64_t width, float *lowest,
                                float *highest)
{
    vec low = VEC(lowest), high = VEC(highest), poison = {0};
    for (int i = 0; i < count; i++) {
        const vec x = VEC(tile + i * width);
        low = select_lanes(x < low, x, low);
        high = select_lanes(x > high, x, high);
        poison += x * 0.0f;
    }
    VEC(lowest) = low;
    VEC(highest) = high;
    return poison;
}

static void add_moments(const float *row, const float *origin, int64_t width,
                        const mbopt_cpu_columns *columns)
{
#pragma omp simd
    for (int64_t j = 0; j < width; j++) {
        const double offset = (double)row[j] - origin[j];
        columns->sum[j] += offset;
        columns->sum_of_squares[j] += offset * offset;
    }
}

static bool survey_columns(const mbopt_cpu_model *model, const mbopt_cpu_scratch *scratch,
                           int64_t first, int64_t end, const mbopt_cpu_columns *columns)
{
    const int64_t width = model->width;
    float *origin = scratch->gradient;
    pack_row(model, 0, 0, origin);
    memcpy(columns->lowest, origin, width * sizeof *origin);
    memcpy(columns->highest, origin, width * sizeof *origin);
    vec poison = {0};
    for (int64_t row = first; row < end; row += model->tile_rows) {
        const int count = pack_run(model, scratch->tile, row, end);
        for (int64_t j = 0; j < width; j += LANES)
            poison += widen_extremes(scratch->tile + j, count, width, columns->lowest + j,
                                     columns->highest + j);
        for (int i = 0; columns->sum && i < count; i++)
            add_moments(scratch->tile + i * width, origin, width, columns);
    }
    return sum_lanes(poison) == 0.0f;
}

static void measure_squared_norms(const mbopt_cpu_model *model, const mbopt_cpu_scratch *scratch,
                                  int64_t first, int64_t end, double *sum, double *largest)
{
    double total = 0.0, most = 0.0;
    for (int64_t row = first; row < end; row += model->tile_rows) {
        const int count = pack_run(model, scratch->tile, row, end);
        for (int i = 0; i < count; i++) {
            const float *x = scratch->tile + i * model->width;
            const float squared = dot(x, x, model->width);
            total += squared;
            most = squared > most ? squared : most;
        }
    }
    *sum = total;
    *largest = most;
}
