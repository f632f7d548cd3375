/* A batch is cut into pieces, a block to each. One kernel counts the members of every piece. The
 * next draws them again, which is cheaper than storing every rank's, and puts them in place. */
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

#include "kernels/grid_stride.cuh"
#include "kernels/launchers.h"
#include "math/draw.h"

namespace mbopt {
namespace {

constexpr int SLOTS_EACH = 8, PIECE_SLOTS = SLOTS_EACH * THREADS;

struct Chunk {
    mbopt_sampler sampler;
    int64_t first_step, steps, pieces; // the pieces of each step
    int64_t first_row, own_rows;
};

/* Draws this thread's slots of a piece, and returns how many are members. The rest are blank. */
__device__ inline int draw_own(const Chunk &chunk, int64_t piece, mbopt_row_id (&ids)[SLOTS_EACH])
{
    const mbopt_batch batch =
        mbopt_batch_at(&chunk.sampler, chunk.first_step + piece / chunk.pieces);
    const mbopt_random key = mbopt_philox(chunk.sampler.seed, batch.stream);
    const int64_t first = piece % chunk.pieces * PIECE_SLOTS + int64_t{threadIdx.x} * SLOTS_EACH;
    int members = 0;
#pragma unroll
    for (int i = 0; i < SLOTS_EACH; i++) {
        int64_t row = -1;
        if (first + i < batch.count)
            row = mbopt_draw(&chunk.sampler, &key, batch.first + first + i) - chunk.first_row;
        const bool is_member = row >= 0 && row < chunk.own_rows;
        ids[i] = is_member ? row : chunk.own_rows;
        members += is_member;
    }
    return members;
}

__global__ void count_members_kernel(Chunk chunk, int *__restrict__ piece_counts)
{
    using Reduce = cub::BlockReduce<int, THREADS>;
    __shared__ Reduce::TempStorage storage;
    for (int64_t piece = blockIdx.x; piece < chunk.steps * chunk.pieces; piece += gridDim.x) {
        mbopt_row_id ids[SLOTS_EACH];
        const int members = Reduce(storage).Sum(draw_own(chunk, piece, ids));
        if (threadIdx.x == 0)
            piece_counts[piece] = members;
        __syncthreads(); // the next piece reuses the storage
    }
}

/* The last piece of a step also pads it, and writes its count. */
__global__ void place_members_kernel(Chunk chunk, const int *__restrict__ piece_counts, Draws draws,
                                     int64_t padded, int64_t *__restrict__ counts)
{
    using Scan = cub::BlockScan<int64_t, THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ Scan::TempStorage storage[2];
    for (int64_t piece = blockIdx.x; piece < chunk.steps * chunk.pieces; piece += gridDim.x) {
        const int64_t step = piece / chunk.pieces;
        int64_t some = 0, place, earlier, members;
        for (int64_t other = step * chunk.pieces + threadIdx.x; other < piece; other += THREADS)
            some += piece_counts[other];
        Scan(storage[0]).ExclusiveSum(some, place, earlier);
        mbopt_row_id ids[SLOTS_EACH];
        Scan(storage[1]).ExclusiveSum(int64_t{draw_own(chunk, piece, ids)}, place, members);

        mbopt_row_id *placed = draws.ids + step * draws.slots;
#pragma unroll
        for (int i = 0; i < SLOTS_EACH; i++)
            if (ids[i] < chunk.own_rows)
                placed[earlier + place++] = ids[i];
        if ((piece + 1) % chunk.pieces == 0) {
            for (int64_t slot = earlier + members + threadIdx.x; slot < padded; slot += THREADS)
                placed[slot] = chunk.own_rows;
            if (counts && threadIdx.x == 0)
                counts[step] = earlier + members;
        }
        __syncthreads(); // the next piece reuses the storage
    }
}

} // namespace

int64_t member_pieces(const mbopt_sampler &sampler)
{
    return mbopt_ceil_div(sampler.batch_size, PIECE_SLOTS);
}

void draw_members(const mbopt_method &method, Share share, int64_t first, int64_t count,
                  const Draws &draws, const Tally &tally, cudaStream_t stream)
{
    const Chunk chunk = {method.sampler,  first,     count, member_pieces(method.sampler),
                         share.first_row, share.rows};
    const int64_t threads = count * chunk.pieces * THREADS;
    draw_steps(method, 1, first, count, {nullptr, draws.steps, 0, 0}, stream);
    launch_over(threads, stream, count_members_kernel, chunk, tally.of_pieces);
    launch_over(threads, stream, place_members_kernel, chunk, tally.of_pieces, draws, tally.padded,
                tally.of_steps);
}

} // namespace mbopt
