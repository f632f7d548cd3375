/* A tile is a few rows, scaled and padded, that stay in the cache from scores to gradient. */
#pragma once

#include "cpu/simd/prefetch.h"
#include "math/loss.h"

enum {
    SCORE_STRIDE = MBOPT_MAX_TILE_ROWS,
    BLOCK = 4, /* the rows, or the vectors of a row, in a block of running sums */
    BLOCK_OUTPUTS = REGISTERS == 32 ? 5 : 3 /* as many as leave registers for the operands */
};

typedef struct {
    const mbopt_cpu_model *model;
    const mbopt_cpu_scratch *scratch;
    prefetch_plan prefetch;
    int count;                               /* rows */
    const char *coming[MBOPT_MAX_TILE_ROWS]; /* for each of them, a later one to ask for */
} tile;

MBOPT_INLINE int sweeps_of(const mbopt_cpu_model *model)
{
    return (int)mbopt_ceil_div(model->problem.outputs, BLOCK_OUTPUTS);
}

MBOPT_INLINE tile tile_start(const mbopt_cpu_model *model, const mbopt_cpu_scratch *scratch,
                             prefetch_plan prefetch)
{
    return (tile){model, scratch, prefetch, .count = 0};
}

MBOPT_INLINE void pack_row_as(mbopt_element element, const mbopt_cpu_model *model, const void *row,
                              const char *coming, prefetch_plan prefetch, float *restrict packed)
{
    const float *shift = model->shift, *scale = model->scale;
    const int64_t last = model->width - LANES;
    const bool bytes = element == MBOPT_UINT8;
    for (int64_t j = 0, turn = 0; j < last; j += LANES, turn++) {
        ask(coming, prefetch.pack, turn);
        const vec x =
            bytes ? load_bytes((const uint8_t *)row + j) : load_floats((const float *)row + j);
        VEC(packed + j) = (x - VEC(shift + j)) * VEC(scale + j);
    }
    const int left = (int)(model->problem.rows.features - last);
    /* Both ends of the last vector: a masked load waits even for a line that it takes nothing from.
     */
    __builtin_prefetch(coming + last * mbopt_element_bytes(element));
    __builtin_prefetch(coming + (last + LANES) * mbopt_element_bytes(element) - 1);
    const vec x = bytes ? load_few_bytes((const uint8_t *)row + last, left)
                        : load_few_floats((const float *)row + last, left);
    VEC(packed + last) = (x - VEC(shift + last)) * VEC(scale + last) + VEC(model->bias);
}

/* Scales `row` into place `i` of the tile, and starts to ask for the row `coming`. */
MBOPT_INLINE void pack_row(tile *rows, int i, int64_t row, int64_t coming)
{
    const mbopt_cpu_model *model = rows->model;
    const mbopt_rows *source = &model->problem.rows;
    const void *start = mbopt_row_start(source, row);
    const char *later = rows->coming[i] = mbopt_row_start(source, coming);
    float *packed = rows->scratch->tile + i * model->width;
    if (source->element == MBOPT_UINT8)
        pack_row_as(MBOPT_UINT8, model, start, later, rows->prefetch, packed);
    else
        pack_row_as(MBOPT_FLOAT32, model, start, later, rows->prefetch, packed);
}

/* The product of the tile's row `i` with `other`, as the `sweep`-th of the scores' phase. */
MBOPT_INLINE float dot(const tile *rows, int i, const float *other, int sweep)
{
    const int64_t width = rows->model->width;
    const float *row = rows->scratch->tile + i * width;
    vec total = VEC(row) * VEC(other);
    int64_t j = LANES;
    if (width > BLOCK * LANES) {
        vec sum[BLOCK] = {total};
        for (; j + BLOCK * LANES <= width; j += BLOCK * LANES) {
            ask(rows->coming[i], rows->prefetch.scores, (uint64_t)(sweep * width + j) / LANES);
            UNROLLED
            for (int n = 0; n < BLOCK; n++)
                sum[n] += VEC(row + j + n * LANES) * VEC(other + j + n * LANES);
        }
        total = (sum[0] + sum[1]) + (sum[2] + sum[3]);
    }
    for (; j < width; j += LANES)
        total += VEC(row + j) * VEC(other + j);
    return sum_lanes(total);
}

/* The scores of BLOCK rows from row `first`, for `outputs` outputs from `output`. */
MBOPT_INLINE void score_block(int outputs, const tile *rows, int first, int output)
{
    const int64_t width = rows->model->width;
    const float *x = rows->scratch->tile + first * width;
    const float *weights = rows->model->weights + output * width;
    const prefetch_plan prefetch = rows->prefetch;
    vec sum[BLOCK_OUTPUTS][BLOCK] = {0};
    uint64_t turn = output / BLOCK_OUTPUTS * (width / LANES);
    for (int64_t j = 0; j < width; j += LANES, turn++) {
        if (prefetch.spread)
            ask(rows->coming[first + turn % BLOCK], prefetch.scores, (int64_t)turn);
        UNROLLED
        for (int k = 0; k < outputs; k++) {
            UNROLLED
            for (int i = 0; i < BLOCK; i++)
                sum[k][i] += VEC(weights + k * width + j) * VEC(x + i * width + j);
        }
    }
    float *scores = rows->scratch->scores + output * SCORE_STRIDE + first;
    UNROLLED
    for (int k = 0; k < outputs; k++)
        store_four_sums(scores + k * SCORE_STRIDE, sum[k][0], sum[k][1], sum[k][2], sum[k][3]);
}

/* Rows past the count in the last block are stale, and their scores are never used. */
MBOPT_INLINE void score_tile(const tile *rows)
{
    const int outputs = rows->model->problem.outputs;
    for (int k = 0; k < outputs; k += BLOCK_OUTPUTS) {
        UNROLLED /* so that each size of block gets its own code */
            for (int n = 1; n <= BLOCK_OUTPUTS;
                 n++) if (n == mbopt_min(outputs - k, BLOCK_OUTPUTS)) for (int i = 0;
                                                                           i < rows->count;
                                                                           i += BLOCK)
                score_block(n, rows, i, k);
    }
}

/* The gradient of `vectors` vectors from column `column`, for `outputs` outputs from `output`. */
MBOPT_INLINE void gradient_block(int outputs, int vectors, const tile *rows, int64_t column,
                                 int output, int64_t turn, bool adds, float *gradient)
{
    const int64_t width = rows->model->width;
    const float *x = rows->scratch->tile + column;
    const float *slopes = rows->scratch->scores + output * SCORE_STRIDE;
    const prefetch_plan prefetch = rows->prefetch;
    vec sum[BLOCK_OUTPUTS][BLOCK] = {0};
    for (int i = 0; i < rows->count; i++) {
        if (prefetch.spread)
            ask(rows->coming[i], prefetch.gradient, turn);
        UNROLLED
        for (int k = 0; k < outputs; k++) {
            UNROLLED
            for (int j = 0; j < vectors; j++)
                sum[k][j] += slopes[k * SCORE_STRIDE + i] * VEC(x + i * width + j * LANES);
        }
    }
    UNROLLED
    for (int k = 0; k < outputs; k++) {
        UNROLLED
        for (int j = 0; j < vectors; j++) {
            float *place = gradient + (output + k) * width + column + j * LANES;
            if (adds)
                sum[k][j] += VEC(place);
            VEC(place) = sum[k][j];
        }
    }
}

MBOPT_INLINE void gradient_columns(int vectors, const tile *rows, int64_t column, bool adds,
                                   float *gradient)
{
    const int outputs = rows->model->problem.outputs;
    int64_t turn = column / LANES * sweeps_of(rows->model);
    for (int k = 0; k < outputs; k += BLOCK_OUTPUTS, turn += vectors) {
        UNROLLED
        for (int n = 1; n <= BLOCK_OUTPUTS; n++)
            if (n == mbopt_min(outputs - k, BLOCK_OUTPUTS))
                gradient_block(n, vectors, rows, column, k, turn, adds, gradient);
    }
}

/* Sums slope times row over the tile, into `gradient` or, if it `adds`, onto it. */
MBOPT_INLINE void gradient_tile(const tile *rows, bool adds, float *gradient)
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
