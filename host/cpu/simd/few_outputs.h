/* Scores and gradients of a few outputs, where the memory sets the pace. Rows are packed in the
 * shadow of their scores, and every turn of every loop asks for a little of the coming rows. */
#pragma once

#include "cpu/simd/tile.h"

enum { FEW_OUTPUTS = REGISTERS == 32 ? 5 : 3 }; /* as many as leave registers for the operands */

MBOPT_INLINE void add_products(int outputs, vec sum[][BLOCK], int i, vec x, const float *weights,
                               int64_t width)
{
    UNROLLED
    for (int k = 0; k < outputs; k++)
        sum[k][i] += VEC(weights + k * width) * x;
}

/* Packs and scores BLOCK rows from row `first`. */
MBOPT_INLINE void score_block(mbopt_element element, int outputs, const tile *rows, int first)
{
    const mbopt_cpu_model *model = rows->model;
    const int64_t width = model->width;
    const float *weights = model->weights, *shifts = model->shift, *scales = model->scale;
    const char *const *coming = rows->coming + first;
    const char *source[BLOCK];
    memcpy(source, rows->source + first, sizeof source);
    float *packed = rows->packed + first * width;
    const prefetch_plan prefetch = rows->prefetch;
    vec sum[FEW_OUTPUTS][BLOCK] = {0}, x[BLOCK];

    const int64_t last = width - LANES;
    for (int64_t j = 0, turn = 0; j < last; j += LANES, turn++) {
        if (prefetch.spread) {
            ask(coming[turn & 1], prefetch.scores, turn);
            ask(coming[2 + (turn & 1)], prefetch.scores, turn);
        } else {
            UNROLLED
            for (int i = 0; i < BLOCK; i++)
                __builtin_prefetch(coming[i] + j * mbopt_element_bytes(element));
        }
        const vec shift = VEC(shifts + j), scale = VEC(scales + j);
        UNROLLED
        for (int i = 0; i < BLOCK; i++)
            x[i] = scaled_vector(element, source[i], j, shift, scale);
        UNROLLED
        for (int i = 0; i < BLOCK; i++)
            add_products(outputs, sum, i, x[i], weights + j, width);
        for (int i = 0; i < BLOCK; i++)
            VEC(packed + i * width + j) = x[i];
    }
    const row_end end = row_end_of(model);
    UNROLLED
    for (int i = 0; i < BLOCK; i++) {
        VEC(packed + i * width + last) = x[i] = last_vector(element, &end, source[i], coming[i]);
        add_products(outputs, sum, i, x[i], weights + last, width);
    }
    UNROLLED
    for (int k = 0; k < outputs; k++) {
        float totals[8];
        const vec folded = fold_four(sum[k][0], sum[k][1], sum[k][2], sum[k][3]);
        store_eight_sums(totals, folded, folded);
        memcpy(rows->scratch->scores + k * SCORE_STRIDE + first, totals, BLOCK * sizeof *totals);
    }
}

MBOPT_INLINE void score_blocks(int outputs, const tile *rows)
{
    const mbopt_element element = rows->model->problem.rows.element;
    for (int i = 0; i < rows->count; i += BLOCK)
        MBOPT_FOR_ELEMENT(score_block, element, outputs, rows, i);
}

/* For the first `outputs` outputs. */
static void pack_and_score(tile *rows, int outputs)
{
    fill_last_block(rows);
    UNROLLED /* so that each size of block gets its own code */
        for (int n = 1; n <= FEW_OUTPUTS; n++) if (n == outputs) score_blocks(n, rows);
}

/* The gradient of `vectors` vectors from column `column`. */
MBOPT_INLINE void gradient_block(int outputs, int vectors, const tile *rows, int64_t column,
                                 bool adds, float *gradient)
{
    const int64_t width = rows->model->width, turn = column / LANES;
    const float *x = rows->packed + column, *slopes = rows->scratch->scores;
    const prefetch_plan prefetch = rows->prefetch;
    vec sum[FEW_OUTPUTS][BLOCK] = {0};
    for (int i = 0; i < rows->count; i++) {
        if (prefetch.spread) {
            ask(rows->coming[i], prefetch.gradient, turn);
            ask(rows->coming[i], prefetch.gradient, turn + vectors / 2);
        }
        UNROLLED
        for (int j = 0; j < vectors; j++) {
            const vec values = load_once(x + i * width + j * LANES);
            UNROLLED
            for (int k = 0; k < outputs; k++)
                sum[k][j] += slopes[k * SCORE_STRIDE + i] * values;
        }
    }
    UNROLLED
    for (int k = 0; k < outputs; k++) {
        UNROLLED
        for (int j = 0; j < vectors; j++)
            store_or_add(gradient + k * width + column + j * LANES, sum[k][j], adds);
    }
}

MBOPT_INLINE void gradient_columns(int vectors, const tile *rows, int64_t column, bool adds,
                                   float *gradient)
{
    UNROLLED
    for (int n = 1; n <= FEW_OUTPUTS; n++)
        if (n == rows->model->problem.outputs)
            gradient_block(n, vectors, rows, column, adds, gradient);
}

MBOPT_INLINE void gradient_of_few(const tile *rows, bool adds, float *gradient)
{
    const int64_t width = rows->model->width;
    int64_t j = 0;
    for (; j + BLOCK * LANES <= width; j += BLOCK * LANES)
        gradient_columns(BLOCK, rows, j, adds, gradient);
    for (; j + 2 * LANES <= width; j += 2 * LANES)
        gradient_columns(2, rows, j, adds, gradient);
    if (j < width)
        gradient_columns(1, rows, j, adds, gradient);
}
