/* Passes for the losses and the gradients of many runs at once. */
#pragma once

#include "cpu/simd/anchors.h"
#include "cpu/simd/losses.h"
#include "cpu/simd/passes.h"

/* Returns the rows' weights, copied into `room`, or NULL. */
static const float *score_with_targets(tile *rows, int64_t first, int64_t end, float *targets,
                                       float *room)
{
    const mbopt_problem *problem = &rows->model->problem;
    score_run(rows, first, end);
    memcpy(targets, problem->targets + first, rows->count * sizeof *targets);
    return copy_row_weights(problem, first, rows->count, room);
}

static void add_losses(const tile *rows, const float *targets, const float *row_weights)
{
    const int each = rows->model->run_outputs;
    for (int run = 0; run < rows->model->problem.outputs / each; run++)
        rows->scratch->run_sums[run] += loss_sum(rows->model, targets, row_weights, rows->count,
                                                 rows->scratch->scores + run * each * SCORE_STRIDE);
}

static void sum_losses(const mbopt_cpu_model *model, const mbopt_cpu_scratch *scratch,
                       int64_t first, int64_t end)
{
    const int runs = model->problem.outputs / model->run_outputs;
    const unsigned before = flush_subnormals();
    float targets[MBOPT_MAX_TILE_ROWS] = {0}, room[MBOPT_MAX_TILE_ROWS];
    memset(scratch->run_sums, 0, runs * sizeof *scratch->run_sums);
    tile rows = start_products(model, scratch, 1);
    for (int64_t row = first; row < end; row += model->tile_rows) {
        add_losses(&rows, targets, score_with_targets(&rows, row, end, targets, room));
    }
    restore_subnormals(before);
}

/* A row's gradient is its slopes times the row, so its squared length is |slopes|^2 |row|^2. */
static void add_squared_lengths(const tile *rows, double *second_moments)
{
    const mbopt_cpu_model *model = rows->model;
    double lengths[MBOPT_MAX_TILE_ROWS];
    if (has_long_rows(model))
        pack_tile(rows);
    for (int i = 0; i < rows->count; i++)
        lengths[i] = squared_length(rows, i);
    for (int k = 0; k < model->problem.outputs; k++) {
        const float *slopes = rows->scratch->scores + k * SCORE_STRIDE;
        double sum = 0.0;
#pragma omp simd reduction(+ : sum)
        for (int i = 0; i < rows->count; i++)
            sum += lengths[i] * slopes[i] * slopes[i];
        second_moments[k / model->run_outputs] += sum;
    }
}

static void sum_gradients(const mbopt_cpu_model *model, const mbopt_cpu_scratch *scratch,
                          int64_t first, int64_t end, bool moments)
{
    const int runs = model->problem.outputs / model->run_outputs;
    const unsigned before = flush_subnormals();
    float targets[MBOPT_MAX_TILE_ROWS] = {0}, room[MBOPT_MAX_TILE_ROWS];
    memset(scratch->run_sums, 0, 2 * sizeof *scratch->run_sums * runs);
    memset(scratch->long_sum, 0, model->problem.outputs * model->width * sizeof *scratch->long_sum);
    tile rows = start_products(model, scratch, 2);
    for (; first < end; first += MBOPT_SHORT_SUM_ROWS) {
        const int64_t short_end = mbopt_min(first + MBOPT_SHORT_SUM_ROWS, end);
        for (int64_t row = first; row < short_end; row += model->tile_rows) {
            const float *row_weights = score_with_targets(&rows, row, short_end, targets, room);
            add_losses(&rows, targets, row_weights);
            slopes_tile(model, targets, row_weights, rows.count, scratch->scores);
            if (model->anchors)
                keep_anchors(model, row, rows.count, scratch->scores);
            gradient_tile(&rows, row > first, scratch->gradient);
            if (moments)
                add_squared_lengths(&rows, scratch->run_sums + runs);
        }
        for (int64_t j = 0; j < model->problem.outputs * model->width; j++)
            scratch->long_sum[j] += scratch->gradient[j];
    }
    restore_subnormals(before);
}
