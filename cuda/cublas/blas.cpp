/* cuBLAS is column-major, so it sees each of our row-major arrays transposed. */
#include "cublas/blas.h"

namespace mbopt {

static constexpr float ONE = 1.0f, ZERO = 0.0f;

static void check(cublasStatus_t status, std::string_view doing)
{
    if (status != CUBLAS_STATUS_SUCCESS)
        throw Failure(status == CUBLAS_STATUS_ALLOC_FAILED ? MBOPT_ERR_MEMORY : MBOPT_ERR_DEVICE,
                      "cuBLAS failed while " + std::string(doing) + ": " +
                          cublasGetStatusString(status));
}

Blas::Blas(const Card &card, cudaStream_t stream)
{
    // With a workspace of our own, of the size that NVIDIA advises, a graph holds no allocation.
    const int64_t bytes = card.capability >= 90 ? 32 << 20 : 4 << 20;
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

void Blas::scores(const Problem &problem, const float *rows, int64_t count, const float *weights,
                  float *scores) const
{
    const int64_t width = problem.width, outputs = problem.padded_outputs;
    check(outputs == 1
              ? cublasSgemv_64(handle.get(), CUBLAS_OP_T, width, count, &ONE, rows, width, weights,
                               1, &ZERO, scores, 1)
              : cublasSgemm_64(handle.get(), CUBLAS_OP_T, CUBLAS_OP_N, outputs, count, width, &ONE,
                               weights, width, rows, width, &ZERO, scores, outputs),
          "computing scores");
}

void Blas::gradient(const Problem &problem, const float *rows, int64_t count, const float *slopes,
                    bool adds, float *gradient) const
{
    const int64_t width = problem.width, outputs = problem.padded_outputs;
    const float *kept = adds ? &ONE : &ZERO;
    check(outputs == 1
              ? cublasSgemv_64(handle.get(), CUBLAS_OP_N, width, count, &ONE, rows, width, slopes,
                               1, kept, gradient, 1)
              : cublasSgemm_64(handle.get(), CUBLAS_OP_N, CUBLAS_OP_T, width, outputs, count, &ONE,
                               rows, width, slopes, outputs, kept, gradient, width),
          "computing a gradient");
}

} // namespace mbopt
