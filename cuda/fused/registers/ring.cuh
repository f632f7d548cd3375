/* Rows on their way to registers. Which come next never depends on the weights, so later tiles
 * stream in while this one is worked on, across the ends of steps too. Each thread copies just the
 * quads that it will use, so no block barrier guards the ring. */
#pragma once

#include <cuda_pipeline_primitives.h>

#include "fused/registers/limits.h"
#include "kernels/step_math.cuh"

namespace mbopt::registers {

/* A thread's share of a tile. */
template <int ROWS>
struct Tile {
    Quad x[ROWS];
    float target; // of row lane % ROWS; only in the warp that has the ends of the rows
};

template <int ROWS>
class Ring {
public:
    /* The thread takes quad `quad` of the tile's rows from set * ROWS on. */
    __device__ Ring(const Job &job, const FusedPlan &plan, int64_t steps, Quad *ring, int set,
                    int quad)
        : row_bytes(static_cast<uint32_t>(job.problem.width * sizeof(float))),
          has_quad(quad * sizeof(Quad) < row_bytes),
          column(reinterpret_cast<const char *>(job.problem.rows) + quad * sizeof(Quad)),
          own(ring + threadIdx.x / WARP * DEPTH<ROWS> * SLOT + threadIdx.x % WARP),
          next_ids(reinterpret_cast<const Ids *>(job.draws.ids + blockIdx.x * plan.tile_rows) +
                   set),
          id_stride(plan.members * plan.tile_rows / ROWS),
          tiles_left(static_cast<int>(steps * plan.tiles)), ids(*next_ids)
    {
        const int lanes_to_end =
            static_cast<int>(row_bytes / sizeof(Quad) - 1) % WARP - quad % WARP;
        own_target = &own[threadIdx.x % ROWS * RING_PITCH + lanes_to_end].at[3];
        for (int i = 0; !has_quad && i < DEPTH<ROWS> * ROWS; i++)
            own[i * RING_PITCH] = {};
#pragma unroll 1
        for (int i = 0; i < DEPTH<ROWS>; i++)
            refill();
    }

    /* Moves the oldest tile into registers, and starts to fetch another in its place. */
    __device__ Tile<ROWS> take()
    {
        __pipeline_wait_prior(DEPTH<ROWS> - 1);
        __syncwarp(); // another lane copied the target
        Tile<ROWS> tile;
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            tile.x[i] = own[slot + i * RING_PITCH];
        tile.target = own_target[4 * slot];
        __syncwarp();
        refill();
        return tile;
    }

private:
    static constexpr int SLOT = ROWS * RING_PITCH;

    struct alignas(ROWS * sizeof(mbopt_row_id)) Ids {
        mbopt_row_id at[ROWS];
    };

    __device__ void refill()
    {
        if (has_quad && tiles_left > 0) {
#pragma unroll
            for (int i = 0; i < ROWS; i++) // before sm_80 this is a load and a store
                __pipeline_memcpy_async(own + slot + i * RING_PITCH,
                                        column + uint64_t{ids.at[i]} * row_bytes, sizeof(Quad));
        }
        __pipeline_commit(); // even an empty group, since take() counts them
        slot = slot == (DEPTH<ROWS> - 1) * SLOT ? 0 : slot + SLOT;
        next_ids += id_stride;
        if (--tiles_left > 0)
            ids = *next_ids; // a tile early, so that nothing waits for them
    }

    const uint32_t row_bytes;
    const bool has_quad; // a thread past the end of the row sees zeros
    const char *const column;
    Quad *const own;
    const float *own_target;
    const Ids *next_ids;
    const int id_stride;
    int tiles_left; // whose copies have not started
    Ids ids;
    int slot = 0;
};

} // namespace mbopt::registers
