#include "sparse/steps/stage.h"

#include "sparse/lists/search.cuh"
#include "sparse/lists/tiles.h"

namespace mbopt::sparse {

/* Split: one thread per line. It leaves lengths in place of the starts. */
static __global__ void lengths_kernel(Problem problem, int seeds, int extras, Draws draws,
                                      int64_t count, Lines lines)
{
    for (int64_t line = first_item(); line < count; line += item_stride()) {
        const int64_t list = line / draws.slots, step = list / seeds;
        const int64_t row = draws.ids[(list - step * seeds) * draws.ids_per_seed +
                                      (step - list) * draws.slots + line];
        const bool blank = row == problem.count;
        lines.sources[line] = problem.starts[row];
        lines.starts[line] = blank ? 0 : problem.starts[row + 1] - problem.starts[row] + extras - 1;
        lines.labels[line] = blank ? Label{} : problem.labels[row];
    }
}

static __global__ void step_starts_kernel(Lines lines, int64_t steps, int64_t lines_per_step)
{
    for (int64_t step = first_item(); step <= steps; step += item_stride())
        lines.step_starts[step] = lines.starts[step * lines_per_step];
}

void measure_lines(const Job &job, const Draws &draws, int64_t steps, const Lines &lines,
                   GrowingBuffer<char> &room, cudaStream_t stream)
{
    const int64_t per_step = job.plan.seeds * job.plan.slots, count = steps * per_step;
    launch_over(count, stream, lengths_kernel, job.problem, job.plan.seeds, job.plan.extras, draws,
                count, lines);
    lengths_to_starts(lines.starts, count + 1, room, stream);
    launch_over(steps + 1, stream, step_starts_kernel, lines, steps, per_step);
}

/* Split: by entries, as for_each_place() says.
 * Bytes: reads 8 an entry and writes 12, all adjacent within a row. */
static __global__ void copy_kernel(uint32_t features, int extras, Unstaged lines, int64_t count,
                                   uint32_t slots, KeyedList to)
{
    for_each_place(lines.starts, count, [&](int64_t place, int64_t line, int64_t in_line) {
        const int64_t own = lines.starts[line + 1] - lines.starts[line] - extras;
        const int64_t in_row = mbopt_min(in_line, own);
        const Entry entry = lines.rows[lines.sources[line] + in_row];
        const uint32_t list = static_cast<uint32_t>(line) / slots;
        to.keys[place] =
            list * (features + extras) + entry.index + static_cast<uint32_t>(in_line - in_row);
        to.entries[place] = {static_cast<uint32_t>(line) - list * slots, entry.value};
    });
}

int64_t Stage::prepare(const Job &job, int64_t most_steps)
{
    const Plan &plan = job.plan;
    const int64_t steps = std::max<int64_t>(
        1, std::min({most_steps,
                     batches_per_stage(int64_t{job.problem.features} + plan.extras) / plan.seeds,
                     usual_entries / (plan.seeds * bulk(plan))}));
    const auto expected =
        static_cast<int64_t>(static_cast<double>(steps * plan.seeds) * plan.entries);
    reserve(job, steps, plan.streams ? most_usual_entries() : expected); // growing stalls a stream
    return steps;
}

/* Waits for the stream if it has to grow. */
void Stage::reserve(const Job &job, int64_t steps, int64_t entries)
{
    const int64_t lists = steps * job.plan.seeds;
    if (entries > most_entries) {
        const int64_t count = entries + entries / 8 + 1; // a kernel reads one key too many
        wait(stream, "taking steps");
        most_entries = 0;
        keys.reset();
        staged_entries.reset();
        keys = allocate_zeros<uint32_t>(2 * count, "the batches' entries", stream);
        staged_entries = allocate<Entry>(2 * count, "the batches' entries");
        if (job.plan.slots > 1)
            sort_room.reserve(sort_bytes(count, UINT32_MAX), "sorting entries", stream);
        most_entries = count - 1;
    }
    if (lists * job.plan.tiles > most_tiles) {
        wait(stream, "taking steps");
        most_tiles = 0;
        tiles.reset();
        tiles = allocate<Tile>(2 * lists * job.plan.tiles, "the batches' tiles");
        most_tiles = lists * job.plan.tiles;
    }
}

Staged Stage::fill(const Job &job, const Unstaged &lines, int64_t steps, int64_t entries)
{
    reserve(job, steps, entries);
    const Plan &plan = job.plan;
    const int64_t lists = steps * plan.seeds;
    const KeyedList by_row = {keys.get(), staged_entries.get()};
    launch_over(threads_for_places(entries), stream, copy_kernel, job.problem.features, plan.extras,
                lines, lists * job.plan.slots, static_cast<uint32_t>(job.plan.slots), by_row);

    KeyedList by_feature = by_row; // a lone row is in order already
    if (job.plan.slots > 1) {
        by_feature = {by_row.keys + most_entries + 1, by_row.entries + most_entries + 1};
        sort_entries(by_row, by_feature, entries,
                     lists * (int64_t{job.problem.features} + plan.extras), sort_room, stream);
    }
    Cut cut = {lines.starts, lists, job.plan.slots, plan.tiles, plan.longest_whole};
    cut_tiles(cut, tiles.get(), stream);
    cut.keys = by_feature.keys;
    cut_tiles(cut, tiles.get() + most_tiles, stream);
    return {by_row,       by_feature, tiles.get(), tiles.get() + most_tiles,
            lines.labels, plan.seeds, {}};
}

} // namespace mbopt::sparse
