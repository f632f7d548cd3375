/* Compiled once per instruction set, which the build names in SPARSE_KERNELS. */
#include "cpu/simd/sparse/pass.h"
#include "cpu/simd/sparse/steps.h"

const mbopt_sparse_kernels SPARSE_KERNELS = {
    .steps = take_sparse_steps,
    .pass = pass_sparse_rows,
};
