/* Passes over a run of rows in file order. */
#pragma once

#include "cpu/simd/products.h"

/* Assigns as many rows from `first` as the tile holds. */
static void assign_run(tile *rows, int64_t first, int64_t end)
{
    rows->count = (int)mbopt_min(rows->model->tile_rows, end - first);
    for (int i = 0; i < rows->count; i++)
        assign_row(rows, i, first + i, mbopt_min(first + i + rows->prefetch.lookahead, end - 1));
}

static void pack_run(tile *rows, int64_t first, int64_t end)
{
    assign_run(rows, first, end);
    pack_tile(rows);
}

static void score_run(tile *rows, int64_t first, int64_t end)
{
    assign_run(rows, first, end);
    score_tile(rows);
}

static void write_scores(const mbopt_cpu_model *model, const mbopt_cpu_scratch *scratch,
                         int64_t first, int64_t end, float *scores)
{
    const int outputs = model->problem.outputs;
    const unsigned before = flush_subnormals();
    tile rows = start_products(model, scratch, 1);
    for (int64_t row = first; row < end; row += model->tile_rows) {
        score_run(&rows, row, end);
        if (outputs == 1)
            memcpy(scores, scratch->scores, rows.count * sizeof *scores);
        for (int i = 0; outputs > 1 && i < rows.count; i++)
            for (int k = 0; k < outputs; k++)
                scores[i * outputs + k] = scratch->scores[k * SCORE_STRIDE + i];
        scores += rows.count * outputs;
    }
    restore_subnormals(before);
}

/* Returns lanes that are 0, or NaN where a value was not finite. */
MBOPT_INLINE vec widen_extremes(const float *column, int count, int64_t width, float *lowest,
                                float *highest)
{
    vec low = VEC(lowest), high = VEC(highest), poison = {0};
    for (int i = 0; i < count; i++) {
        const vec x = VEC(column + i * width);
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
    tile rows = start_products(model, scratch, 1);
    pack_run(&rows, 0, 1);
    memcpy(origin, scratch->tile, width * sizeof *origin);
    vec poison = {0};
    for (int64_t row = first; row < end; row += model->tile_rows) {
        pack_run(&rows, row, end);
        for (int64_t j = 0; j < width; j += LANES)
            poison += widen_extremes(scratch->tile + j, rows.count, width, columns->lowest + j,
                                     columns->highest + j);
        for (int i = 0; columns->sum && i < rows.count; i++)
            add_moments(scratch->tile + i * width, origin, width, columns);
    }
    return sum_lanes(poison) == 0.0f;
}

static void measure_squared_norms(const mbopt_cpu_model *model, const mbopt_cpu_scratch *scratch,
                                  int64_t first, int64_t end, double *sum, double *largest)
{
    double total = 0.0, most = 0.0;
    tile rows = start_products(model, scratch, 1);
    for (int64_t row = first; row < end; row += model->tile_rows) {
        pack_run(&rows, row, end);
        for (int i = 0; i < rows.count; i++) {
            const float squared =
                mbopt_row_weight(&model->problem, row + i) * squared_length(&rows, i);
            total += squared;
            most = squared > most ? squared : most;
        }
    }
    *sum = total;
    *largest = most;
}
