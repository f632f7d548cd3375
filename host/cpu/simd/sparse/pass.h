/* Losses and gradients over a run of sparse rows in file order. */
#pragma once

#include "cpu/simd/anchors.h"
#include "cpu/simd/losses.h"
#include "cpu/simd/sparse/products.h"
#include "train/sparse_rows.h"

/* A row's gradient is its slopes times the row, less the offsets, and the intercept's 1. */
static void add_second_moments(const mbopt_sparse_model *model, const mbopt_sparse_scratch *scratch,
                               int64_t row, const float *slopes)
{
    const mbopt_problem *problem = &model->shape.problem;
    const double length = mbopt_sparse_squared_length(problem, row);
    for (int k = 0; k < problem->outputs; k++)
        scratch->second_moments[k / model->shape.run_outputs] += length * slopes[k] * slopes[k];
}

MBOPT_INLINE void pass_tile(int lanes, const mbopt_sparse_model *model,
                            const mbopt_sparse_scratch *scratch, int64_t first, int count,
                            mbopt_pass_depth depth)
{
    const mbopt_problem *problem = &model->shape.problem;
    const int pitch = lanes == 1 ? 1 : model->pitch, each = model->shape.run_outputs;
    const int64_t intercept = problem->rows.features * pitch;
    float *lines = scratch->lines, *scores = lanes == 1 ? lines : scratch->scores;
    float targets[MBOPT_MAX_TILE_ROWS] = {0}, room[MBOPT_MAX_TILE_ROWS];
    memcpy(targets, problem->targets + first, count * sizeof *targets);
    const float *row_weights = copy_row_weights(problem, first, count, room);
    for (int i = 0; i < count; i++) {
        score_span(lanes, model->has_brief_rows, pitch, whole_row(&problem->rows, first + i),
                   model->all.weights, lines + i * pitch);
        for (int k = 0; k < pitch; k++)
            lines[i * pitch + k] += model->all.weights[intercept + k];
    }
    if (lanes > 1)
        lines_to_scores(model, count, lines, scores);
    for (int run = 0; run < problem->outputs / each; run++)
        scratch->losses[run] += loss_sum(&model->shape, targets, row_weights, count,
                                         scores + run * each * SCORE_STRIDE);
    if (depth == MBOPT_ONLY_LOSSES)
        return;

    slopes_tile(&model->shape, targets, row_weights, count, scores);
    if (model->shape.anchors)
        keep_anchors(&model->shape, first, count, scores);
    if (lanes > 1)
        scores_to_lines(model, count, scores, lines);
    for (int i = 0; i < count; i++) {
        spread_span(lanes, model->has_brief_rows, pitch, whole_row(&problem->rows, first + i),
                    lines + i * pitch, scratch->sums);
        for (int k = 0; k < pitch; k++)
            scratch->long_sums[intercept + k] += lines[i * pitch + k];
        if (depth == MBOPT_SECOND_MOMENTS)
            add_second_moments(model, scratch, first + i, lines + i * pitch);
    }
}

static void pass_sparse_rows(const mbopt_sparse_model *model, const mbopt_sparse_scratch *scratch,
                             int64_t first, int64_t end, mbopt_pass_depth depth)
{
    const unsigned before = flush_subnormals();
    for (; first < end; first += model->short_rows) {
        const int64_t short_end = mbopt_min(first + model->short_rows, end);
        for (int64_t row = first; row < short_end; row += MBOPT_MAX_TILE_ROWS) {
            const int count = (int)mbopt_min(MBOPT_MAX_TILE_ROWS, short_end - row);
            if (model->lanes == 1)
                pass_tile(1, model, scratch, row, count, depth);
#if LANES > 4
            else if (model->lanes == LANES)
                pass_tile(LANES, model, scratch, row, count, depth);
#endif
            else
                pass_tile(4, model, scratch, row, count, depth);
        }
        if (depth != MBOPT_ONLY_LOSSES && short_end < end)
            carry_sums(scratch->sums, scratch->long_sums,
                       model->shape.problem.rows.features * model->pitch);
    }
    restore_subnormals(before);
}
