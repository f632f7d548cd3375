#include "kernels/grid_stride.cuh"
#include "kernels/launchers.h"
#include "kernels/source.cuh"
#include "kernels/step_math.cuh"

namespace mbopt {

/* Split: one thread per 16 bytes written. It reads single values, so any stride will do.
 * Bytes: reads and writes each row once. */
static __global__ void pack_kernel(mbopt_problem source, RowList list, int64_t quads,
                                   Quad *__restrict__ packed)
{
    const int64_t skipped = list.step ? *list.step * list.slots : 0;
    for (int64_t i = first_item(); i < list.seeds * list.count * quads; i += item_stride()) {
        const int64_t line = i / quads, quad = i - line * quads;
        const int64_t seed = list.seeds > 1 ? line / list.count : 0,
                      slot = line - seed * list.count;
        const int64_t row = list.ids ? list.ids[skipped + seed * list.ids_per_seed + slot] : slot;
        Quad values = {};
        if (row < source.rows.count) { // else it is the blank row
#pragma unroll
            for (int j = 0; j < 4; j++)
                values.at[j] = scaled_value(source, row, 4 * quad + j);
            if (quad == quads - 1 && source.row_weights)
                values.at[2] = source.row_weights[row];
            if (quad == quads - 1)
                values.at[3] = source.targets[row];
        }
        packed[(seed * list.places_per_seed + slot) * quads + quad] = values;
    }
}

void pack_rows(const mbopt_problem &source, const RowList &list, int64_t width, float *packed,
               cudaStream_t stream)
{
    launch_over(list.seeds * list.count * width / 4, stream, pack_kernel, source, list, width / 4,
                reinterpret_cast<Quad *>(packed));
}

static __global__ void places_kernel(Draws draws, int seeds, int64_t places_per_seed)
{
    for (int64_t i = first_item(); i < seeds * draws.ids_per_seed; i += item_stride())
        draws.ids[i] =
            i / draws.ids_per_seed * places_per_seed + i % draws.ids_per_seed % places_per_seed;
}

void number_places(const Draws &draws, int seeds, int64_t period, cudaStream_t stream)
{
    launch_over(seeds * draws.ids_per_seed, stream, places_kernel, draws, seeds,
                period * draws.slots);
}

} // namespace mbopt
