/* cuBLAS is column-major, so it sees each of our row-major arrays transposed. */
#include "cublas/blas.h"

#include <algorithm>

namespace mbopt {

static constexpr float ONE = 1.0f, ZERO = 0.0f;

static void check(cublasStatus_t status, std::string_view doing)
{
    if (status != CUBLAS_STATUS_SUCCESS)
        throw Failure(status == CUBLAS_STATUS_ALLOC_FAILED ? MBOPT_ERR_MEMORY : MBOPT_ERR_DEVICE,
                      "cuBLAS failed while " + std::string(doing) + ": " +
                          cublasGetStatusString(status));
}

Blas::Blas(const Card &card, const Budget &budget, cudaStream_t stream)
{
    // With a workspace of our own, of the size that NVIDIA advises, a graph holds no allocation.
    constexpr int64_t LEAST_BYTES = 16 << 10; // with less, cuBLAS may refuse a product
    const int64_t advised = card.capability >= 90 ? 32 << 20 : 4 << 20;
    const int64_t bytes = std::clamp(budget.total() / 32, LEAST_BYTES, advised);
    workspace = allocate<char>(bytes, "cuBLAS");
    cublasHandle_t created;
    check(cublasCreate(&created), "starting");
    handle.reset(created);
    check(cublasSetStream(created, stream), "starting"); // first, as it resets the workspace
    check(cublasSetWorkspace(created, workspace.get(), bytes), "starting");
}

void Blas::destroy(cublasHandle_t handle)
{
    const std::lock_guard<std::mutex> no_capture(capture_mutex);
    cublasDestroy(handle);
}

/* c = op(a) op(b) + kept c, where c is m x n, for each of a batch of matrices that follow on from
 * one another. A lone product gets the plain call, which can also split its sums. */
void Blas::multiply(cublasOperation_t op_a, cublasOperation_t op_b, int64_t m, int64_t n, int64_t k,
                    const float *a, const float *b, const float *kept, float *c,
                    int64_t batch) const
{
    const int64_t lda = op_a == CUBLAS_OP_N ? m : k, ldb = op_b == CUBLAS_OP_N ? k : n;
    check(batch == 1
              ? cublasSgemm_64(handle.get(), op_a, op_b, m, n, k, &ONE, a, lda, b, ldb, kept, c, m)
              : cublasSgemmStridedBatched_64(handle.get(), op_a, op_b, m, n, k, &ONE, a, lda, m * k,
                                             b, ldb, k * n, kept, c, m, m * n, batch),
          "multiplying matrices");
}

/* The same for y = op(rows) x + kept y. */
void Blas::multiply_vector(cublasOperation_t op, const Shape &shape, const float *rows,
                           const float *x, const float *kept, float *y) const
{
    const int64_t count = shape.rows, width = shape.width;
    const int64_t x_size = op == CUBLAS_OP_N ? count : width, y_size = count + width - x_size;
    check(shape.batch == 1
              ? cublasSgemv_64(handle.get(), op, width, count, &ONE, rows, width, x, 1, kept, y, 1)
              : cublasSgemvStridedBatched_64(handle.get(), op, width, count, &ONE, rows, width,
                                             count * width, x, 1, x_size, kept, y, 1, y_size,
                                             shape.batch),
          "multiplying by a vector");
}

void Blas::scores(const Shape &shape, const float *rows, const float *weights, float *scores) const
{
    if (shape.outputs == 1)
        multiply_vector(CUBLAS_OP_T, shape, rows, weights, &ZERO, scores);
    else
        multiply(CUBLAS_OP_T, CUBLAS_OP_N, shape.outputs, shape.rows, shape.width, weights, rows,
                 &ZERO, scores, shape.batch);
}

void Blas::gradient(const Shape &shape, const float *rows, const float *slopes, bool adds,
                    float *gradient) const
{
    const float *kept = adds ? &ONE : &ZERO;
    if (shape.outputs == 1)
        multiply_vector(CUBLAS_OP_N, shape, rows, slopes, kept, gradient);
    else
        multiply(CUBLAS_OP_N, CUBLAS_OP_T, shape.width, shape.outputs, shape.rows, rows, slopes,
                 kept, gradient, shape.batch);
}

} // namespace mbopt
