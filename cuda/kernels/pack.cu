#include "kernels/grid_stride.cuh"
#include "kernels/launchers.h"

namespace mbopt {

/* Split: one thread per value written. Bound by the copy from the host that feeds it. */
static __global__ void pack_kernel(mbopt_problem source, int64_t width, float *__restrict__ packed)
{
    for (int64_t i = first_item(); i < source.rows.count * width; i += item_stride()) {
        const int64_t row = i / width, j = i % width;
        float value = j == source.rows.features && source.intercept;
        if (j < source.rows.features)
            value = (mbopt_row_value(&source.rows, row, j) - source.shift[j]) * source.scale[j];
        packed[i] = j == width - 1 ? source.targets[row] : value;
    }
}

void pack_rows(const mbopt_problem &source, int64_t width, float *packed, cudaStream_t stream)
{
    launch_over(source.rows.count * width, stream, pack_kernel, source, width, packed);
}

} // namespace mbopt
