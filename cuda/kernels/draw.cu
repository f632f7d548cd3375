#include "kernels/grid_stride.cuh"
#include "kernels/launchers.h"
#include "math/draw.h"

namespace mbopt {

/* Draws the rows of every step in a chunk, and works out each step's rate if that is wanted.
 * Split: `sharers` threads take a step's slots in turn, so that writes are adjacent, and so that
 *        each spreads the cost of its Philox key and its divisions over several rows.
 * Bytes: writes 4 a slot and reads none. Bound by integer arithmetic. */
static __global__ void draw_kernel(mbopt_method method, int seeds, int64_t first, int64_t count,
                                   int64_t sharers, Draws draws)
{
    for (int64_t i = first_item(); i < seeds * count * sharers; i += item_stride()) {
        const int64_t seed = i / sharers / count, step = i / sharers % count, sharer = i % sharers;
        mbopt_sampler sampler = method.sampler;
        sampler.seed += seed;
        const mbopt_batch batch = mbopt_batch_at(&sampler, first + step);
        const mbopt_random key = mbopt_philox(sampler.seed, batch.stream);
        mbopt_row_id *ids = draws.ids + seed * draws.ids_per_seed + step * draws.slots;
        for (int64_t slot = sharer; slot < draws.slots; slot += sharers)
            ids[slot] =
                slot < batch.count ? mbopt_draw(&sampler, &key, batch.first + slot) : sampler.rows;
        if (draws.steps && seed == 0 && sharer == 0)
            draws.steps[step] = mbopt_step_at(&method.timetable, first + step, batch.count);
    }
}

void draw_steps(const mbopt_method &method, int seeds, int64_t first, int64_t count,
                const Draws &draws, cudaStream_t stream)
{
    constexpr int ROWS_EACH = 16, IDS_PER_SECTOR = 8;
    const int64_t slots = mbopt_max(draws.slots, 1); // with none, only the rates are wanted
    const int64_t sharers =
        mbopt_min(slots, mbopt_round_up(mbopt_ceil_div(slots, ROWS_EACH), IDS_PER_SECTOR));
    launch_over(seeds * count * sharers, stream, draw_kernel, method, seeds, first, count, sharers,
                draws);
}

void draw_batch(const mbopt_sampler &sampler, int64_t step, mbopt_row_id *ids, cudaStream_t stream)
{
    const int64_t count = mbopt_batch_at(&sampler, step).count;
    mbopt_method method = {};
    method.sampler = sampler;
    draw_steps(method, 1, step, 1, {ids, nullptr, count, count}, stream);
}

} // namespace mbopt
