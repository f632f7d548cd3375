/* A ring of tiles. Which rows come next never depends on the weights, so later tiles stream in
 * while this one is worked on, across the ends of steps too. */
#pragma once

#include <cuda_pipeline_primitives.h>

#include "fused/tiled/limits.h"
#include "kernels/step_math.cuh"

namespace mbopt::tiled {

/* The quads of each row that one member works on. */
struct Slice {
    int first, quads;
    int copied; // one more than `quads` if the target, in a row's last quad, lies outside them
};

template <bool ON_CHIP>
class Ring {
public:
    /* `id_stage` has room for the indices of two tiles. */
    __device__ Ring(const Job &job, const FusedPlan &layout, const Slice &own, int64_t steps,
                    Quad *ring, mbopt_row_id *id_stage)
        : plan(layout), slice(own), rows(reinterpret_cast<const Quad *>(job.problem.rows)),
          row_quads(job.problem.width / 4), tiles(ring), staged(id_stage),
          id_stride(plan.tile_rows * (plan.by_rows ? plan.members : 1)),
          next_id(job.draws.ids + (plan.by_rows ? blockIdx.x * plan.tile_rows : 0) + threadIdx.x),
          tiles_left(static_cast<int>(steps * plan.tiles))
    {
        load_id(0);
        stage_id();
        load_id(1);
    }

    /* Waits for this thread's copies into the oldest tile. A block barrier must follow. */
    __device__ const Quad *take()
    {
        static_assert(MAX_DEPTH == 4); // the instruction takes only a constant
        if (plan.depth == 4)
            __pipeline_wait_prior(2);
        else if (plan.depth == 3)
            __pipeline_wait_prior(1);
        else
            __pipeline_wait_prior(0);
        const Quad *tile = tiles + reading * plan.tile_rows * plan.tiled.pitch;
        reading = reading + 1 == plan.depth ? 0 : reading + 1;
        return tile;
    }

    /* Starts to fetch one more tile, over the one before the latest taken. There must have been a
     * block barrier since that one was last read, and since the last refill. */
    __device__ void refill()
    {
        if (tiles_left > 0)
            copy_rows(tiles + writing * plan.tile_rows * plan.tiled.pitch,
                      staged + half * plan.tile_rows);
        __pipeline_commit(); // even an empty group, since take() counts them
        writing = writing + 1 == plan.depth ? 0 : writing + 1;
        half ^= 1;
        tiles_left--;
        stage_id();
        load_id(1);
    }

private:
    /* An index is loaded a tile before it is staged, and staged a tile before its row is copied,
     * so nothing waits for it. */
    __device__ void load_id(int tiles_ahead)
    {
        if (threadIdx.x < plan.tile_rows && tiles_ahead < tiles_left)
            loaded_id = *next_id;
        next_id += id_stride;
    }

    __device__ void stage_id() const
    {
        if (threadIdx.x < plan.tile_rows)
            staged[half * plan.tile_rows + threadIdx.x] = loaded_id;
    }

    __device__ void copy_rows(Quad *tile, const mbopt_row_id *ids) const
    {
        const int lanes = 1 << plan.tiled.copy_bits, row_step = blockDim.x >> plan.tiled.copy_bits;
#pragma unroll 1
        for (int quad = threadIdx.x & (lanes - 1); quad < slice.copied; quad += lanes) {
            const Quad *column = rows + (quad < slice.quads ? slice.first + quad : row_quads - 1);
#pragma unroll 1
            for (int row = threadIdx.x >> plan.tiled.copy_bits; row < plan.tile_rows;
                 row += row_step)
                copy(tile + row * plan.tiled.pitch + quad, column + uint64_t{ids[row]} * row_quads);
        }
    }

    __device__ void copy(Quad *to, const Quad *from) const
    {
        if (ON_CHIP || plan.ring.shared) // before sm_80 this is a load and a store too
            __pipeline_memcpy_async(to, from, sizeof(Quad));
        else
            *to = *from;
    }

    const FusedPlan &plan;
    const Slice slice;
    const Quad *const rows;
    const uint32_t row_quads;
    Quad *const tiles;
    mbopt_row_id *const staged;
    const int id_stride;
    const mbopt_row_id *next_id;
    mbopt_row_id loaded_id = 0;
    int tiles_left; // whose copies have not started
    int reading = 0, writing = 0, half = 0;
};

} // namespace mbopt::tiled
