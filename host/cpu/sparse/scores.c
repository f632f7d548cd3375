/* Predictions for sparse rows as the data has them. */
#include "core/threads.h"
#include "cpu/cpu.h"

static int threads_for(const mbopt_rows *rows, const mbopt_options *options, int outputs)
{
    enum { PRODUCTS_TO_WAKE = 64 << 10 };
    return (int)mbopt_min(mbopt_thread_limit(options->threads),
                          1 + mbopt_entry_count(rows) * outputs / PRODUCTS_TO_WAKE);
}

/* A block of rows takes the outputs in turn, so that one output's weights stay in the cache. In
 * float64, a column far from zero can cancel against the origin without costing digits. */
void mbopt_cpu_sparse_scores(const mbopt_rows *rows, const mbopt_options *options, int outputs,
                             const float *weights, int64_t stride, const double *origins,
                             float *scores)
{
    enum { BLOCK_ROWS = 1024 };

    const float *values = rows->values;
    const int64_t blocks = mbopt_ceil_div(rows->count, BLOCK_ROWS);
#pragma omp parallel for collapse(2) num_threads(threads_for(rows, options, outputs))
    for (int64_t block = 0; block < blocks; block++)
        for (int k = 0; k < outputs; k++) {
            const float *own = weights + k * stride;
            for (int64_t i = block * BLOCK_ROWS;
                 i < mbopt_min((block + 1) * BLOCK_ROWS, rows->count); i++) {
                double sum = origins[k];
                const int64_t first = rows->starts[i], end = rows->starts[i + 1];
#pragma omp simd reduction(+ : sum) simdlen(4)
                for (int64_t e = first; e < end; e++)
                    sum += (double)values[e] * own[rows->columns[e]];
                scores[i * outputs + k] = (float)sum;
            }
        }
}
