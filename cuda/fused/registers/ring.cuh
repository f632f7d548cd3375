/* Rows on their way to registers. Which come next never depends on the weights, so later tiles
 * stream in while this one is worked on, across the ends of steps too. Each warp has a ring of its
 * own, so no block barrier guards it.
 *
 * A slot holds a tile's rows, its step's rate, and the indices of the rows that will replace it.
 * All come by asynchronous copy: an ordinary load, however early, is waited for almost at once. */
#pragma once

#include <cuda_pipeline_primitives.h>

#include "fused/registers/limits.h"
#include "fused/step_cursor.cuh"
#include "kernels/step_math.cuh"

namespace mbopt::registers {

/* A thread's share of a tile. */
template <int ROWS>
struct Tile {
    Quad x[ROWS];
    Tail tail;       // of row lane % ROWS; only in the warp that has the ends of the rows
    mbopt_step step; // only in a step's last tile
};

template <int ROWS>
class Ring {
public:
    /* The thread takes quad `quad` of the tile's rows from set * ROWS on. */
    __device__ Ring(const Job &job, const FusedPlan &plan, int64_t steps, Quad *ring, int set,
                    int quad)
        : cursor(job, plan, steps),
          row_bytes(static_cast<uint32_t>(job.problem.width * sizeof(float))),
          has_quad(quad * sizeof(Quad) < row_bytes),
          column(reinterpret_cast<const char *>(job.problem.rows) + quad * sizeof(Quad)),
          slots(ring + warp_index() * DEPTH<ROWS> * SLOT),
          own_ids(lane_index() / plan.registers.row_lanes * ROWS), id_of_set(quad % WARP),
          // The lane that has the end of this thread's row holds its tail.
          own_tail(lane_index() % ROWS * RING_PITCH + lane_index() - quad % WARP +
                   static_cast<int>(row_bytes / sizeof(Quad) - 1) % WARP)
    {
        cursor.ids += set * ROWS;
        for (int i = 0; !has_quad && i < DEPTH<ROWS> * ROWS; i++)
            slots[i / ROWS * SLOT + i % ROWS * RING_PITCH + lane_index()] = {};
#pragma unroll 1
        for (int i = 0; i < DEPTH<ROWS>; i++)
            refill(cursor.has_tile(0) ? *reinterpret_cast<const Ids *>(cursor.ids) : Ids{});
    }

    /* Moves the oldest tile into registers, and starts to fetch another in its place. */
    __device__ Tile<ROWS> take()
    {
        __pipeline_wait_prior(DEPTH<ROWS> - 1);
        __syncwarp(); // other lanes copied all but this one's quads
        const Ids ids = *reinterpret_cast<const Ids *>(staged_ids());
        Tile<ROWS> tile;
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            tile.x[i] = slots[slot + i * RING_PITCH + lane_index()];
        tile.tail = tail_of(slots + slot + own_tail);
        tile.step = *staged_step();
        __syncwarp();
        refill(ids);
        return tile;
    }

private:
    static constexpr int SLOT = SLOT_QUADS<ROWS>;

    struct alignas(ROWS < 4 ? 4 * ROWS : 16) Ids {
        mbopt_row_id at[ROWS];
    };

    __device__ mbopt_step *staged_step() const
    {
        return reinterpret_cast<mbopt_step *>(slots + slot + ROWS * RING_PITCH);
    }

    __device__ mbopt_row_id *staged_ids() const
    {
        return reinterpret_cast<mbopt_row_id *>(staged_step() + 1) + own_ids;
    }

    /* Before sm_80, each copy is a load and a store. */
    __device__ void refill(const Ids &ids)
    {
        if (has_quad && cursor.has_tile(0)) {
#pragma unroll
            for (int i = 0; i < ROWS; i++)
                __pipeline_memcpy_async(slots + slot + i * RING_PITCH + lane_index(),
                                        column + uint64_t{ids.at[i]} * row_bytes, sizeof(Quad));
        }
        if (lane_index() == 0)
            cursor.copy_step(staged_step());
        if (id_of_set < ROWS)
            cursor.copy_id(staged_ids(), id_of_set, DEPTH<ROWS>);
        __pipeline_commit(); // even an empty group, since take() counts them
        cursor.advance();
        slot = slot == (DEPTH<ROWS> - 1) * SLOT ? 0 : slot + SLOT;
    }

    StepCursor cursor;
    const uint32_t row_bytes;
    const bool has_quad; // a thread past the end of the row sees zeros
    const char *const column;
    Quad *const slots;
    const int own_ids, id_of_set, own_tail;
    int slot = 0;
};

} // namespace mbopt::registers
