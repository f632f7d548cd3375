/* The two matrix products of a linear model, on cuBLAS, in plain float32. */
#pragma once

#include <cublas_v2.h>

#include <mutex>

#include "runtime/card.h"
#include "runtime/handles.h"

namespace mbopt {

/* Destroying a cuBLAS handle waits for the whole card, which breaks any capture on another thread.
 * Both hold this. */
inline std::mutex capture_mutex;

/* A pass sums about this many rows in float32, and then carries on in float64. */
constexpr int64_t SHORT_SUM_ROWS = 64 << 10;

class Blas {
public:
    Blas(const Card &card, const Budget &budget, cudaStream_t stream);

    /* Of `batch` products, each with matrices of its own that follow on from the last. */
    struct Shape {
        int64_t rows, width, outputs, batch;
    };

    /* scores[rows][outputs] = rows times the weights */
    void scores(const Shape &shape, const float *rows, const float *weights, float *scores) const;

    /* gradient[outputs][width] = slopes times rows, plus what was there if it `adds` */
    void gradient(const Shape &shape, const float *rows, const float *slopes, bool adds,
                  float *gradient) const;

private:
    static void destroy(cublasHandle_t handle);
    void multiply(cublasOperation_t op_a, cublasOperation_t op_b, int64_t m, int64_t n, int64_t k,
                  const float *a, const float *b, const float *kept, float *c, int64_t batch) const;
    void multiply_vector(cublasOperation_t op, const Shape &shape, const float *rows,
                         const float *x, const float *kept, float *y) const;

    Buffer<char> workspace;
    Owned<cublasHandle_t, destroy> handle;
};

} // namespace mbopt
