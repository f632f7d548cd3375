/* A tile is a few rows, scaled and padded, that stay in the cache from scores to gradient. */
#pragma once

#include "cpu/simd/prefetch.h"
#include "math/loss.h"

enum {
    SCORE_STRIDE = MBOPT_MAX_TILE_ROWS,
    BLOCK = 4 /* the rows, or the vectors of a row, in a block of running sums */
};

typedef struct {
    const mbopt_cpu_model *model;
    const mbopt_cpu_scratch *scratch;
    prefetch_plan prefetch;
    float *packed;

    int count; /* rows */
    const char *source[MBOPT_MAX_TILE_ROWS];
    const char *coming[MBOPT_MAX_TILE_ROWS]; /* for each row, a later one to ask for */
    coming_rows asking;                      /* only for many outputs */
    int products;                            /* 1 for scores alone, 2 with their gradient */
} tile;

MBOPT_INLINE tile tile_start(const mbopt_cpu_model *model, const mbopt_cpu_scratch *scratch,
                             prefetch_plan prefetch)
{
    return (tile){model, scratch, prefetch, scratch->tile, .count = 0};
}

/* The vector at column j of a row, which must be whole. */
MBOPT_INLINE vec raw_vector(mbopt_element element, const void *row, int64_t j)
{
    return element == MBOPT_UINT8      ? load_bytes((const uint8_t *)row + j)
           : element == MBOPT_BFLOAT16 ? load_bf16((const uint16_t *)row + j)
                                       : load_floats((const float *)row + j);
}

/* The `left` values from there, and then zeros. */
MBOPT_INLINE vec raw_tail(mbopt_element element, const void *row, int64_t j, int left)
{
    return element == MBOPT_UINT8      ? load_few_bytes((const uint8_t *)row + j, left)
           : element == MBOPT_BFLOAT16 ? load_few_bf16((const uint16_t *)row + j, left)
                                       : load_few_floats((const float *)row + j, left);
}

MBOPT_INLINE vec scaled_vector(mbopt_element element, const void *row, int64_t j, vec shift,
                               vec scale)
{
    return (raw_vector(element, row, j) - shift) * scale;
}

/* What makes a row's last vector. In a copy, which stores to the tile cannot be thought to change.
 */
typedef struct {
    int64_t column;
    int features;
    vec shift, scale, bias;
} row_end;

MBOPT_INLINE row_end row_end_of(const mbopt_cpu_model *model)
{
    const int64_t last = model->width - LANES;
    return (row_end){last, (int)(model->problem.rows.features - last), VEC(model->shift + last),
                     VEC(model->scale + last), VEC(model->bias)};
}

MBOPT_INLINE vec last_vector(mbopt_element element, const row_end *end, const void *row,
                             const char *coming)
{
    const int loaded = element == MBOPT_FLOAT32 ? floats_spanned(end->features) : LANES;
    __builtin_prefetch(coming + end->column * mbopt_element_bytes(element));
    __builtin_prefetch(coming + (end->column + loaded) * mbopt_element_bytes(element) - 1);
    return (raw_tail(element, row, end->column, end->features) - end->shift) * end->scale +
           end->bias;
}

MBOPT_INLINE void pack_row_as(mbopt_element element, const tile *rows, int i)
{
    const mbopt_cpu_model *model = rows->model;
    const float *shift = model->shift, *scale = model->scale;
    const char *row = rows->source[i], *coming = rows->coming[i];
    const int64_t last = model->width - LANES;
    const pace phase = rows->prefetch.pack;
    float *packed = rows->packed + i * model->width;
    for (int64_t j = 0, turn = 0; j < last; j += LANES, turn++) {
        ask(coming, phase, turn);
        VEC(packed + j) = scaled_vector(element, row, j, VEC(shift + j), VEC(scale + j));
    }
    const row_end end = row_end_of(model);
    VEC(packed + last) = last_vector(element, &end, row, coming);
}

/* Gives place `i` of the tile to `row`, and names a row that will be needed later. */
MBOPT_INLINE void assign_row(tile *rows, int i, int64_t row, int64_t coming)
{
    rows->source[i] = mbopt_row_start(&rows->model->problem.rows, row);
    rows->coming[i] = mbopt_row_start(&rows->model->problem.rows, coming);
}

/* With copies of a row, whose scores are never used. */
MBOPT_INLINE void fill_last_block(tile *rows)
{
    for (int i = rows->count; i % BLOCK; i++) {
        rows->source[i] = rows->source[0];
        rows->coming[i] = rows->coming[0];
    }
}

/* Scales the assigned rows into the tile, for work that needs no blocks of scores. */
MBOPT_INLINE void pack_tile(const tile *rows)
{
    for (int i = 0; i < rows->count; i++)
        MBOPT_FOR_ELEMENT(pack_row_as, rows->model->problem.rows.element, rows, i);
}

/* Of the packed row `i`. */
MBOPT_INLINE float squared_length(const tile *rows, int i)
{
    const int64_t width = rows->model->width;
    const float *row = rows->packed + i * width;
    vec sum = {0}, other_sum = {0};
    for (int64_t j = 0; j < width; j += LANES)
        add_in_turn(&sum, &other_sum, VEC(row + j), VEC(row + j));
    return sum_lanes(sum + other_sum);
}
