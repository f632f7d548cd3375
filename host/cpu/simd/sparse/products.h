/* A sparse row times a table of lines, and its transpose. `lanes` is a constant once inlined. */
#pragma once

#include "cpu/simd/slopes.h"
#include "cpu/sparse/kernels.h"

MBOPT_INLINE mbopt_span whole_row(const mbopt_rows *rows, int64_t row)
{
    const int64_t start = rows->starts[row];
    return (mbopt_span){rows->columns + start, (const float *)rows->values + start,
                        rows->starts[row + 1] - start};
}

/* Where rows are `brief`, the end of each loop is a guess that costs more than unrolling saves. */
MBOPT_INLINE float sparse_dot(bool brief, mbopt_span row, const float *weights)
{
    float sum[4] = {0};
    int64_t e = 0;
    for (; !brief && e + 4 <= row.count; e += 4) {
        UNROLLED
        for (int n = 0; n < 4; n++) {
            sum[n] += row.values[e + n] * weights[row.columns[e + n]];
            KEEP_SCALAR(sum[n]);
        }
    }
    for (; e < row.count; e++) {
        sum[0] += row.values[e] * weights[row.columns[e]];
        KEEP_SCALAR(sum[0]);
    }
    return (sum[0] + sum[1]) + (sum[2] + sum[3]);
}

MBOPT_INLINE void spread_number(bool brief, mbopt_span row, float slope, float *weights)
{
    if (slope == 0.0f) /* as for most rows, under a hinge */
        return;
    int64_t e = 0;
    for (; !brief && e + 4 <= row.count; e += 4) {
        UNROLLED
        for (int n = 0; n < 4; n++)
            weights[row.columns[e + n]] += row.values[e + n] * slope;
    }
    for (; e < row.count; e++) {
        weights[row.columns[e]] += row.values[e] * slope;
        KEEP_SCALAR(slope);
    }
}

/* The products for `blocks` adjacent vectors of a line: 1, or 2 to read the entries half as often.
 */
#define DEFINE_BLOCK_PRODUCTS(type)                                                                \
    MBOPT_INLINE void score_##type##s(int blocks, mbopt_span row, const float *lines,              \
                                      int64_t pitch, float *scores)                                \
    {                                                                                              \
        type even[2] = {0}, odd[2] = {0};                                                          \
        int64_t e = 0;                                                                             \
        for (; e + 2 <= row.count; e += 2)                                                         \
            for (int n = 0; n < blocks; n++) {                                                     \
                even[n] += row.values[e] * ((const type *)(lines + row.columns[e] * pitch))[n];    \
                odd[n] +=                                                                          \
                    row.values[e + 1] * ((const type *)(lines + row.columns[e + 1] * pitch))[n];   \
            }                                                                                      \
        for (int n = 0; n < blocks; n++) {                                                         \
            if (e < row.count)                                                                     \
                even[n] += row.values[e] * ((const type *)(lines + row.columns[e] * pitch))[n];    \
            ((type *)scores)[n] = even[n] + odd[n];                                                \
        }                                                                                          \
    }                                                                                              \
    MBOPT_INLINE void spread_##type##s(int blocks, mbopt_span row, const float *slopes,            \
                                       int64_t pitch, float *lines)                                \
    {                                                                                              \
        const type factors[2] = {((const type *)slopes)[0], ((const type *)slopes)[blocks - 1]};   \
        for (int64_t e = 0; e < row.count; e++) {                                                  \
            const float value = row.values[e];                                                     \
            float *line = lines + row.columns[e] * pitch;                                          \
            for (int n = 0; n < blocks; n++)                                                       \
                ((type *)line)[n] += value * factors[n];                                           \
        }                                                                                          \
    }
DEFINE_BLOCK_PRODUCTS(quad)
DEFINE_BLOCK_PRODUCTS(vec)

/* Calls one of a pair of those on each stretch `k` of a line. */
#define ACROSS_LINE(product, ...)                                                                  \
    for (int k = 0; k < pitch; k += 2 * lanes) {                                                   \
        const bool two = k + lanes < pitch;                                                        \
        if (lanes == 4 && two)                                                                     \
            product##_quads(2, __VA_ARGS__);                                                       \
        else if (lanes == 4)                                                                       \
            product##_quads(1, __VA_ARGS__);                                                       \
        else if (two)                                                                              \
            product##_vecs(2, __VA_ARGS__);                                                        \
        else                                                                                       \
            product##_vecs(1, __VA_ARGS__);                                                        \
    }

MBOPT_INLINE void score_span(int lanes, bool brief, int pitch, mbopt_span row, const float *lines,
                             float *scores)
{
    if (lanes == 1)
        *scores = sparse_dot(brief, row, lines);
    else
        ACROSS_LINE(score, row, lines + k, pitch, scores + k)
}

/* Adds each entry's value times `slopes` to its line. */
MBOPT_INLINE void spread_span(int lanes, bool brief, int pitch, mbopt_span row, const float *slopes,
                              float *lines)
{
    if (lanes == 1)
        spread_number(brief, row, *slopes, lines);
    else
        ACROSS_LINE(spread, row, slopes + k, pitch, lines + k)
}

/* Between the lines of a tile's rows and the layout of slopes.h. With one output they agree. */
MBOPT_INLINE void lines_to_scores(const mbopt_sparse_model *model, int count, const float *lines,
                                  float *scores)
{
    for (int k = 0; k < model->shape.problem.outputs; k++)
        for (int i = 0; i < count; i++)
            scores[k * SCORE_STRIDE + i] = lines[i * model->pitch + k];
}

MBOPT_INLINE void scores_to_lines(const mbopt_sparse_model *model, int count, const float *scores,
                                  float *lines)
{
    for (int i = 0; i < count; i++)
        for (int k = 0; k < model->shape.problem.outputs; k++)
            lines[i * model->pitch + k] = scores[k * SCORE_STRIDE + i];
}

/* Empties float32 sums into float64 ones. */
static void carry_sums(float *restrict sums, double *restrict long_sums, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        long_sums[i] += sums[i];
        sums[i] = 0.0f;
    }
}
