/* The products of one output where a tile would not pay: when only scores are wanted, or the rows
 * are too long for the L1 cache. Only a row's last vector is packed. The rest is scaled anew for
 * the gradient, which halves the traffic between the caches. */
#pragma once

#include "cpu/simd/tile.h"

MBOPT_INLINE bool has_long_rows(const mbopt_cpu_model *model)
{
    return model->problem.outputs == 1 && model->width > MBOPT_LONG_ROW;
}

/* Scores `block` rows from row `first`, and keeps their last vectors side by side in the tile. */
MBOPT_INLINE void score_unpacked_block(mbopt_element element, int block, const tile *rows,
                                       int first)
{
    const mbopt_cpu_model *model = rows->model;
    const int64_t last = model->width - LANES, shift_mask = model->shift_mask;
    const float *weights = model->weights, *shifts = model->shift, *scales = model->scale;
    const char *source[2 * BLOCK];
    memcpy(source, rows->source + first, block * sizeof *source);
    vec sum[2 * BLOCK] = {0};
    const bool asks = !has_long_rows(model); /* the processor follows long rows better by itself */
    for (int64_t j = 0; j < last; j += LANES) {
        UNROLLED
        for (int i = 0; i < block; i++)
            if (asks)
                __builtin_prefetch(rows->coming[first + i] + j * mbopt_element_bytes(element));

        const vec shift = load_once(shifts + (j & shift_mask)), scale = load_once(scales + j);
        const vec w = load_once(weights + j);
        UNROLLED
        for (int i = 0; i < block; i++)
            sum[i] += w * scaled_vector(element, source[i], j, shift, scale);
    }
    const row_end end = row_end_of(model);
    UNROLLED
    for (int i = 0; i < block; i++) {
        const vec x = last_vector(element, &end, source[i], rows->coming[first + i]);
        VEC(rows->packed + (first + i) * LANES) = x;
        sum[i] += VEC(weights + last) * x;
    }
    store_eight_sums(rows->scratch->scores + first, fold_four(sum[0], sum[1], sum[2], sum[3]),
                     fold_four(sum[4], sum[5], sum[6], sum[7]));
}

static void score_unpacked(tile *rows)
{
    const mbopt_element element = rows->model->problem.rows.element;
    fill_last_block(rows);
    int i = 0;
    for (; i + BLOCK < rows->count; i += 2 * BLOCK)
        MBOPT_FOR_ELEMENT(score_unpacked_block, element, 2 * BLOCK, rows, i);
    if (i < rows->count)
        MBOPT_FOR_ELEMENT(score_unpacked_block, element, BLOCK, rows, i);
}

/* The gradient of `vectors` vectors from column `column`. */
MBOPT_INLINE void unpacked_gradient_block(mbopt_element element, int vectors, const tile *rows,
                                          int64_t column, bool adds, float *gradient)
{
    const mbopt_cpu_model *model = rows->model;
    const float *slopes = rows->scratch->scores, *scales = model->scale + column;
    const float *shifts = model->shift + (column & model->shift_mask);
    /* These rows come from the cache, so a line a turn of the coming ones keeps the memory busy. */
    const int64_t asked =
        column * (int64_t)mbopt_element_bytes(element) * CACHE_LINE / (int64_t)sizeof(vec[BLOCK]);
    vec sum[BLOCK] = {0};
    for (int i = 0; i < rows->count; i++) {
        ask_for_lines(rows->coming[i] + asked, 1);
        UNROLLED
        for (int j = 0; j < vectors; j++)
            sum[j] += slopes[i] * scaled_vector(element, rows->source[i], column + j * LANES,
                                                VEC(shifts + j * LANES), VEC(scales + j * LANES));
    }
    UNROLLED
    for (int j = 0; j < vectors; j++)
        store_or_add(gradient + column + j * LANES, sum[j], adds);
}

MBOPT_INLINE void unpacked_gradient_as(mbopt_element element, const tile *rows, bool adds,
                                       float *gradient)
{
    const int64_t last = rows->model->width - LANES;
    int64_t j = 0;
    for (; j + BLOCK * LANES <= last; j += BLOCK * LANES)
        unpacked_gradient_block(element, BLOCK, rows, j, adds, gradient);
    for (; j < last; j += LANES)
        unpacked_gradient_block(element, 1, rows, j, adds, gradient);
    vec sum = {0};
    for (int i = 0; i < rows->count; i++)
        sum += rows->scratch->scores[i] * VEC(rows->packed + i * LANES);
    store_or_add(gradient + last, sum, adds);
}

static void gradient_of_unpacked(const tile *rows, bool adds, float *gradient)
{
    MBOPT_FOR_ELEMENT(unpacked_gradient_as, rows->model->problem.rows.element, rows, adds,
                      gradient);
}
