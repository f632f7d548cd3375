/* A tile is a few rows, scaled and padded, that stay in the cache from scores to gradient. */
#pragma once

#include "cpu/kernels.h"
#include "cpu/simd/vector.h"
#include "math/loss.h"

enum {
    CACHE_LINE = 64,
    SCORE_STRIDE = MBOPT_MAX_TILE_ROWS,
    BLOCK = 4, /* the rows, or the vectors of a row, in a block of running sums */
    BLOCK_OUTPUTS = REGISTERS == 32 ? 5 : 3 /* as many as leave registers for the operands */
};

MBOPT_INLINE void pack_row_as(mbopt_element element, const mbopt_cpu_model *model, const void *row,
                              const char *coming, float *restrict packed)
{
    const float *shift = model->shift, *scale = model->scale;
    const int64_t last = model->width - LANES;
    const size_t size = mbopt_element_bytes(element);
    const bool bytes = element == MBOPT_UINT8;
    for (int64_t j = 0; j < last; j += LANES) {
        __builtin_prefetch(coming + j * size, 0, PREFETCH_LEVEL);
        const vec x =
            bytes ? load_bytes((const uint8_t *)row + j) : load_floats((const float *)row + j);
        VEC(packed + j) = (x - VEC(shift + j)) * VEC(scale + j);
    }
    const int left = (int)(model->problem.rows.features - last);
    __builtin_prefetch(coming + last * size, 0, PREFETCH_LEVEL);
    __builtin_prefetch(coming + (last + left) * size, 0, PREFETCH_LEVEL);
    const vec x = bytes ? load_few_bytes((const uint8_t *)row + last, left)
                        : load_few_floats((const float *)row + last, left);
    VEC(packed + last) = (x - VEC(shift + last)) * VEC(scale + last) + VEC(model->bias);
}

/* Scales one row into a tile, and meanwhile asks for the row `coming`, which is needed later. */
MBOPT_INLINE void pack_row(const mbopt_cpu_model *model, int64_t row, int64_t coming, float *packed)
{
    const mbopt_rows *rows = &model->problem.rows;
    const void *start = mbopt_row_start(rows, row), *later = mbopt_row_start(rows, coming);
    if (rows->element == MBOPT_UINT8)
        pack_row_as(MBOPT_UINT8, model, start, later, packed);
    else
        pack_row_as(MBOPT_FLOAT32, model, start, later, packed);
}

/* How many rows ahead to ask for: enough bytes to cover the memory's latency. */
enum { MAX_LOOKAHEAD = 64 };
MBOPT_INLINE int lookahead_rows(const mbopt_rows *rows)
{
    const int64_t row_bytes = rows->features * (int64_t)mbopt_element_bytes(rows->element);
    return (int)mbopt_min(MAX_LOOKAHEAD, mbopt_ceil_div(AHEAD_BYTES, row_bytes + CACHE_LINE));
}

MBOPT_INLINE float dot(const float *a, const float *b, int64_t width)
{
    vec sum[4] = {0};
    int64_t j = 0;
    for (; j + 4 * LANES <= width; j += 4 * LANES) {
        UNROLLED
        for (int i = 0; i < 4; i++)
            sum[i] += VEC(a + j + i * LANES) * VEC(b + j + i * LANES);
    }
    vec total = (sum[0] + sum[1]) + (sum[2] + sum[3]);
    for (; j < width; j += LANES)
        total += VEC(a + j) * VEC(b + j);
    return sum_lanes(total);
}

MBOPT_INLINE void score_block(int outputs, const float *rows, const float *weights, int64_t width,
                              float *scores)
{
    vec sum[BLOCK_OUTPUTS][BLOCK] = {0};
    for (int64_t j = 0; j < width; j += LANES) {
        UNROLLED
        for (int k = 0; k < outputs; k++) {
            UNROLLED
            for (int i = 0; i < BLOCK; i++)
                sum[k][i] += VEC(weights + k * width + j) * VEC(rows + i * width + j);
        }
    }
    UNROLLED
    for (int k = 0; k < outputs; k++)
        store_four_sums(scores + k * SCORE_STRIDE, sum[k][0], sum[k][1], sum[k][2], sum[k][3]);
}

/* Runs `call(n)` with the constant n = min(outputs, BLOCK_OUTPUTS). */
#define WITH_BLOCK_OUTPUTS(outputs, call)                                                          \
    UNROLLED                                                                                       \
    for (int n = 1; n <= BLOCK_OUTPUTS; n++)                                                       \
        if (n == mbopt_min(outputs, BLOCK_OUTPUTS))                                                \
    call

/* Rows past `count` in the last block are stale, and their scores are never used. */
MBOPT_INLINE void score_tile(const mbopt_cpu_model *model, const mbopt_cpu_scratch *scratch,
                             int count)
{
    const int64_t width = model->width;
    const int outputs = model->problem.outputs;
    for (int k = 0; k < outputs; k += BLOCK_OUTPUTS)
        WITH_BLOCK_OUTPUTS(outputs - k,
                           for (int i = 0; i < count; i += BLOCK)
                               score_block(n, scratch->tile + i * width, model->weights + k * width,
                                           width, scratch->scores + k * SCORE_STRIDE + i));
}

MBOPT_INLINE void gradient_block(int outputs, int vectors, const float *rows, const float *slopes,
                                 int count, int64_t width, bool adds, float *gradient)
{
    vec sum[BLOCK_OUTPUTS][BLOCK] = {0};
    for (int i = 0; i < count; i++) {
        UNROLLED
        for (int k = 0; k < outputs; k++) {
            UNROLLED
            for (int j = 0; j < vectors; j++)
                sum[k][j] += slopes[k * SCORE_STRIDE + i] * VEC(rows + i * width + j * LANES);
        }
    }
    UNROLLED
    for (int k = 0; k < outputs; k++) {
        UNROLLED
        for (int j = 0; j < vectors; j++) {
            float *place = gradient + k * width + j * LANES;
            if (adds)
                sum[k][j] += VEC(place);
            VEC(place) = sum[k][j];
        }
    }
}

MBOPT_INLINE void gradient_columns(int vectors, const mbopt_cpu_model *model,
                                   const mbopt_cpu_scratch *scratch, int count, int64_t j,
                                   bool adds)
{
    const int64_t width = model->width;
    const int outputs = model->problem.outputs;
    for (int k = 0; k < outputs; k += BLOCK_OUTPUTS)
        WITH_BLOCK_OUTPUTS(outputs - k,
                           gradient_block(n, vectors, scratch->tile + j,
                                          scratch->scores + k * SCORE_STRIDE, count, width, adds,
                                          scratch->gradient + k * width + j));
}

/* Sums slope times row over the tile, into the gradient or, if it `adds`, onto it. */
MBOPT_INLINE void gradient_tile(const mbopt_cpu_model *model, const mbopt_cpu_scratch *scratch,
                                int count, bool adds)
{
    int64_t j = 0;
    for (; j + BLOCK * LANES <= model->width; j += BLOCK * LANES)
        gradient_columns(BLOCK, model, scratch, count, j, adds);
    for (; j + 2 * LANES <= model->width; j += 2 * LANES)
        gradient_columns(2, model, scratch, count, j, adds);
    if (j < model->width)
        gradient_columns(1, model, scratch, count, j, adds);
}
