/* Asks for rows before they are needed. The processor has few requests in flight, so a burst stalls
 * it and then leaves the memory idle during the arithmetic. Instead each of the three phases of a
 * tile (packing, scores, gradient) asks for its part of the coming rows, a little in every turn. */
#pragma once

#include "cpu/kernels.h"
#include "cpu/simd/vector.h"

enum { CACHE_LINE = 64, MAX_LOOKAHEAD = MBOPT_MAX_TILE_ROWS, MAX_BURST = 16, PACE_BITS = 8 };

/* Turn t of a phase asks for byte start + t * step / 2^PACE_BITS of a coming row. */
typedef struct {
    int64_t start, step;
} pace;

typedef struct {
    int lookahead; /* in rows */
    bool spread;   /* else packing asks for everything */
    pace pack, scores, gradient;
} prefetch_plan;

/* Unless the asking is `spread` evenly over the scores and the gradient, packing does it all. */
MBOPT_INLINE prefetch_plan plan_prefetch(const mbopt_cpu_model *model, int tile_rows, bool spread)
{
    enum { BYTES_AHEAD = 8192, SHORT_ROW = 8 * CACHE_LINE };
    const mbopt_rows *rows = &model->problem.rows;
    const int64_t size = (int64_t)mbopt_element_bytes(rows->element), bytes = rows->features * size;
    const int64_t whole = LANES * size << PACE_BITS;
    const int64_t rows_ahead = mbopt_ceil_div(BYTES_AHEAD, bytes + CACHE_LINE);
    return (prefetch_plan){
        .lookahead = (int)mbopt_min(MAX_LOOKAHEAD, mbopt_max(rows_ahead, tile_rows)),
        .spread = spread && bytes > SHORT_ROW,
        .pack = {0, whole},
        .scores = {0, whole / 2},
        .gradient = {bytes / 2, whole / 2},
    };
}

MBOPT_INLINE void ask(const char *row, pace phase, int64_t turn)
{
    __builtin_prefetch(row + phase.start + (turn * phase.step >> PACE_BITS));
}

/* All at once, for a thread that has nothing else to do; into L2, as they are not needed soon. */
MBOPT_INLINE void ask_for_lines(const char *start, int64_t bytes)
{
    for (int64_t j = 0; j < bytes; j += CACHE_LINE)
        __builtin_prefetch(start + j, 0, 2);
}

/* Where a tile takes much arithmetic, the coming rows are asked for between its blocks instead. */
typedef struct {
    const char *const *row, *const *end;
    int64_t row_bytes, offset;
    int64_t lines_per_product, owed; /* in parts of LINE_PARTS */
} coming_rows;

static const int64_t LINE_PARTS = INT64_C(1) << 32;

/* The asking is spread over as many multiplications as `sweeps` passes over a tile take. */
MBOPT_INLINE coming_rows expect_rows(const mbopt_cpu_model *model, const char *const *rows,
                                     int count, int sweeps)
{
    const int64_t bytes = mbopt_row_bytes(&model->problem.rows);
    const int64_t asked = mbopt_round_up(bytes + CACHE_LINE - 1, CACHE_LINE); /* if it straddles */
    const int64_t rate = mbopt_ceil_div(asked / CACHE_LINE * LINE_PARTS, sweeps * model->width);
    return (coming_rows){rows, rows + count, asked, 0, rate, 0};
}

/* Asks for the share of them that goes with this many multiplications. */
MBOPT_INLINE void ask_in_step(coming_rows *coming, int64_t products)
{
    const uint64_t owed = coming->owed + coming->lines_per_product * products;
    int64_t bytes = (int64_t)(owed / LINE_PARTS) * CACHE_LINE;
    coming->owed = (int64_t)(owed % LINE_PARTS);
    while (bytes > 0 && coming->row < coming->end) {
        const int64_t taken = mbopt_min(bytes, coming->row_bytes - coming->offset);
        ask_for_lines(*coming->row + coming->offset, taken);
        bytes -= taken;
        coming->offset += taken;
        if (coming->offset == coming->row_bytes) {
            coming->offset = 0;
            coming->row++;
        }
    }
}
