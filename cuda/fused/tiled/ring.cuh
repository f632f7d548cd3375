/* A ring of tiles that the whole block shares. Beside each tile comes its step's rate, and the
 * indices of the rows to be fetched while it is worked on. */
#pragma once

#include "fused/step_cursor.cuh"
#include "fused/tiled/limits.h"
#include "kernels/step_math.cuh"

namespace mbopt::tiled {

__device__ inline bool has_async_copies()
{
#if __CUDA_ARCH__ >= 800
    return true;
#else
    return false;
#endif
}

/* The quads of each row that one member works on. */
struct Slice {
    int first, quads;
    int copied; // one more than `quads` if the tail, in a row's last quad, lies outside them
};

template <bool ON_CHIP>
class Ring {
public:
    /* `notes` is shared memory for MAX_DEPTH steps, and then as many tiles' indices. */
    __device__ Ring(const Job &job, const FusedPlan &plan, const Slice &slice, int64_t steps,
                    Quad *tiles, mbopt_step *notes)
        : plan(plan), slice(slice), cursor(job, plan, steps),
          rows(reinterpret_cast<const Quad *>(job.problem.rows)),
          row_quads(static_cast<uint32_t>(job.problem.width / 4)), tiles(tiles), steps(notes),
          ids(reinterpret_cast<mbopt_row_id *>(notes + MAX_DEPTH)), current(plan.depth - 1)
    {
#pragma unroll 1
        for (int slot = 0; slot < plan.depth - 1; slot++)
            fill(slot, cursor.ids);
    }

    /* Waits for this thread's copies into the next tile. A block barrier must follow. */
    __device__ const Quad *take()
    {
        static_assert(MAX_DEPTH == 4); // the instruction takes only a constant
        if (plan.depth == 4)
            __pipeline_wait_prior(2);
        else if (plan.depth == 3)
            __pipeline_wait_prior(1);
        else
            __pipeline_wait_prior(0);
        current = current + 1 == plan.depth ? 0 : current + 1;
        return tile_in(current);
    }

    /* Starts to fetch one more tile, over the one before the latest taken. */
    __device__ void refill()
    {
        fill((current == 0 ? plan.depth : current) - 1, ids + current * plan.tile_rows);
    }

    /* Valid if the latest tile taken was its step's last. */
    __device__ const mbopt_step &step() const
    {
        return steps[current];
    }

private:
    __device__ Quad *tile_in(int slot) const
    {
        return tiles + slot * plan.tile_rows * plan.tiled.pitch;
    }

    __device__ void fill(int slot, const mbopt_row_id *row_ids)
    {
        const int lanes = 1 << plan.tiled.copy_bits;
#pragma unroll 1
        for (int quad = thread_index() & (lanes - 1); quad < slice.copied && cursor.has_tile(0);
             quad += lanes)
            copy_column(tile_in(slot) + quad,
                        rows + (quad < slice.quads ? slice.first + quad : row_quads - 1), row_ids);
        if (thread_index() == 0)
            cursor.copy_step(steps + slot);
        if (thread_index() < plan.tile_rows)
            cursor.copy_id(ids + slot * plan.tile_rows, thread_index(), plan.depth - 1);
        __pipeline_commit(); // even an empty group, since take() counts them
        cursor.advance();
    }

    __device__ void copy_column(Quad *to, const Quad *from, const mbopt_row_id *row_ids) const
    {
        const int first = thread_index() >> plan.tiled.copy_bits,
                  step = block_size() >> plan.tiled.copy_bits;
        const auto source = [&](int row) { return from + uint64_t{row_ids[row]} * row_quads; };
        if (has_async_copies() && (ON_CHIP || plan.ring.shared)) {
#pragma unroll 1
            for (int row = first; row < plan.tile_rows; row += step)
                __pipeline_memcpy_async(to + row * plan.tiled.pitch, source(row), sizeof(Quad));
            return;
        }
#pragma unroll 1
        for (int row = first; row < plan.tile_rows; row += LOADS_AT_ONCE * step) {
            Quad loaded[LOADS_AT_ONCE];
#pragma unroll
            for (int i = 0; i < LOADS_AT_ONCE; i++)
                if (row + i * step < plan.tile_rows)
                    loaded[i] = *source(row + i * step);
#pragma unroll
            for (int i = 0; i < LOADS_AT_ONCE; i++)
                if (row + i * step < plan.tile_rows)
                    to[(row + i * step) * plan.tiled.pitch] = loaded[i];
        }
    }

    const FusedPlan &plan;
    const Slice slice;
    StepCursor cursor;
    const Quad *const rows;
    const uint32_t row_quads;
    Quad *const tiles;
    mbopt_step *const steps;
    mbopt_row_id *const ids;
    int current;
};

} // namespace mbopt::tiled
