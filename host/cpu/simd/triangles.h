/* Symmetric matrices, kept as their lower triangles row by row: the sums that make one, its
 * Cholesky factor, and solving with that. */
#pragma once

#include "cpu/kernels.h"
#include "cpu/simd/vector.h"

enum { PRODUCT_ROWS = REGISTERS / 4, PRODUCT_COLUMNS = 2 * LANES, FACTOR_ROWS = 4 };

MBOPT_INLINE int64_t row_offset(int64_t row)
{
    return row * (row + 1) / 2;
}

MBOPT_INLINE void add_product_block(const float *rows, int count, int64_t width, int64_t order,
                                    int64_t row, int64_t column, double *triangle)
{
    vec sums[PRODUCT_ROWS][2] = {0};
    for (const float *x = rows; x < rows + count * width; x += width) {
        const vec left = load_floats(x + column), right = load_floats(x + column + LANES);
        UNROLLED
        for (int i = 0; i < PRODUCT_ROWS; i++) {
            sums[i][0] += x[row + i] * left;
            sums[i][1] += x[row + i] * right;
        }
    }
    float block[PRODUCT_ROWS][PRODUCT_COLUMNS];
    UNROLLED
    for (int i = 0; i < PRODUCT_ROWS; i++) {
        const vec left = sums[i][0], right = sums[i][1];
        memcpy(block[i], &left, sizeof left);
        memcpy(block[i] + LANES, &right, sizeof right);
    }
    for (int64_t i = row; i < mbopt_min(row + PRODUCT_ROWS, order); i++)
        for (int64_t j = 0; j < mbopt_min(PRODUCT_COLUMNS, i + 1 - column); j++)
            triangle[row_offset(i) + column + j] += block[i - row][j];
}

/* One stretch of columns stays in the L1 cache while the rows below it go by. */
static void add_outer_products(const float *rows, int count, int64_t width, int64_t order,
                               double *triangle)
{
    const unsigned before = flush_subnormals();
    for (int64_t column = 0; column < order; column += PRODUCT_COLUMNS)
        for (int64_t row = column; row < order; row += PRODUCT_ROWS)
            add_product_block(rows, count, width, order, row, column, triangle);
    restore_subnormals(before);
}

MBOPT_INLINE double long_dot(const double *a, const double *b, int64_t count)
{
    double sum = 0.0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* The columns before `first`, of four rows from there, which share each earlier row's loads. */
MBOPT_INLINE void factorise_left(double *triangle, int64_t first)
{
    double *r0 = triangle + row_offset(first), *r1 = triangle + row_offset(first + 1);
    double *r2 = triangle + row_offset(first + 2), *r3 = triangle + row_offset(first + 3);
    for (int64_t j = 0; j < first; j++) {
        const double *above = triangle + row_offset(j), inverse = 1.0 / above[j];
        double s0 = 0.0, s1 = 0.0, s2 = 0.0, s3 = 0.0;
#pragma omp simd reduction(+ : s0, s1, s2, s3)
        for (int64_t i = 0; i < j; i++) {
            s0 += r0[i] * above[i];
            s1 += r1[i] * above[i];
            s2 += r2[i] * above[i];
            s3 += r3[i] * above[i];
        }
        r0[j] = (r0[j] - s0) * inverse;
        r1[j] = (r1[j] - s1) * inverse;
        r2[j] = (r2[j] - s2) * inverse;
        r3[j] = (r3[j] - s3) * inverse;
    }
}

static double factorise(double *triangle, int64_t order, double lift)
{
    double least = 1.0;
    for (int64_t first = 0; first < order; first += FACTOR_ROWS) {
        const bool is_whole = first + FACTOR_ROWS <= order;
        if (is_whole)
            factorise_left(triangle, first);
        for (int64_t i = first; i < mbopt_min(first + FACTOR_ROWS, order); i++) {
            double *row = triangle + row_offset(i);
            for (int64_t j = is_whole ? first : 0; j < i; j++) {
                const double *above = triangle + row_offset(j);
                row[j] = (row[j] - long_dot(row, above, j)) / above[j];
            }
            const double pivot = row[i] - long_dot(row, row, i);
            least = pivot / row[i] < least ? pivot / row[i] : least;
            if (!(least > -0.5 * lift))
                return least;
            row[i] = sqrt(pivot + lift * row[i]);
        }
    }
    return least;
}

static void solve_factorised(const double *triangle, int64_t order, float *vector)
{
    double x[MBOPT_MOST_FACTOR_ORDER];
    for (int64_t i = 0; i < order; i++) {
        const double *row = triangle + row_offset(i);
        x[i] = (vector[i] - long_dot(row, x, i)) / row[i];
    }
    for (int64_t i = order - 1; i >= 0; i--) {
        const double *row = triangle + row_offset(i), solved = x[i] / row[i];
        vector[i] = (float)solved;
        for (int64_t j = 0; j < i; j++)
            x[j] -= solved * row[j];
    }
}
