#include <algorithm>

#include "kernels/launchers.h"
#include "sparse/steps/feed.h"

namespace mbopt::sparse {
namespace {

class CardFeed : public Feed {
public:
    explicit CardFeed(const FeedSetting &setting);

    void begin(const mbopt_method &method, int64_t first, int64_t end) override;
    Load next() override;

private:
    int64_t end_of_stage(int64_t first) const;

    const mbopt_problem &source;
    const Job &job;
    Stage &stage;
    const bool repeats;
    const int64_t stage_steps;

    Draws draws = {};
    Lines lines = {};
    Buffer<mbopt_row_id> ids;
    Buffer<int> piece_counts; // across ranks
    Buffer<int64_t> places;
    Buffer<Label> labels;
    GrowingBuffer<char> scan_room;

    std::vector<int64_t> step_starts;
    int64_t leg_start = 0, leg_end = 0, step = 0;
};

CardFeed::CardFeed(const FeedSetting &setting)
    : source(setting.rows.source), job(setting.job), stage(setting.stage),
      repeats(has_one_batch(setting.sampler)),
      stage_steps(stage.prepare(job, repeats ? 1 : setting.chunk_steps))
{
    const int64_t drawn = repeats ? 1 : setting.chunk_steps;
    const int64_t count = drawn * job.plan.seeds * job.plan.slots;
    ids = allocate<mbopt_row_id>(count, "row indices");
    if (source.ranks)
        piece_counts = allocate<int>(drawn * member_pieces(setting.sampler), "the batches' sizes");
    places =
        allocate_zeros<int64_t>(2 * count + 1 + drawn + 1, "the batches' places", stage.stream);
    labels = allocate<Label>(count, "the batches' targets");
    draws = {ids.get(), setting.steps, job.plan.slots, drawn * job.plan.slots};
    lines = {places.get(), places.get() + count + 1, labels.get(), places.get() + 2 * count + 1};
}

/* Waits to learn how many entries each step has, which sorting them needs. */
void CardFeed::begin(const mbopt_method &method, int64_t first, int64_t end)
{
    cudaStream_t stream = stage.stream;
    step = leg_start = first;
    leg_end = end;
    const int64_t count = repeats ? 1 : end - first;
    if (repeats) // every step's rate, but no slots
        draw_steps(method, 1, first, end - first, {nullptr, draws.steps, 0, 0}, stream);
    if (source.ranks)
        draw_members(method, {source.first_row, source.rows.count}, first, count, draws,
                     {draws.slots, piece_counts.get(), nullptr}, stream);
    else
        draw_steps(method, job.plan.seeds, first, count, draws, stream);
    measure_lines(job, draws, count, lines, scan_room, stream);
    step_starts.resize(count + 1);
    copy_async(step_starts.data(), lines.step_starts, count + 1, cudaMemcpyDeviceToHost, stream);
    wait(stream, "drawing batches");
}

/* How far one stage goes from step `first` of those that were drawn. Long rows can cut it short. */
int64_t CardFeed::end_of_stage(int64_t first) const
{
    const auto begin = step_starts.begin();
    const int64_t last = std::min(first + stage_steps, step_starts.end() - begin - 1);
    return std::upper_bound(begin + first + 2, begin + last + 1,
                            step_starts[first] + stage.most_usual_entries()) -
           begin - 1;
}

Load CardFeed::next()
{
    const int64_t first = step - leg_start, end = end_of_stage(first);
    const int64_t skipped = first * job.plan.seeds * job.plan.slots;
    const Unstaged own = {lines.starts + skipped, lines.sources + skipped, lines.labels + skipped,
                          job.problem.entries};
    Load load = {stage.fill(job, own, end - first, step_starts[end] - step_starts[first]), step,
                 repeats ? leg_end : leg_start + end};
    load.staged.lists_per_step *= !repeats;
    load.staged.ids = {draws.ids + first * draws.slots, draws.ids_per_seed,
                       repeats ? 0 : draws.slots};
    step = load.end;
    return load;
}

} // namespace

std::unique_ptr<Feed> make_card_feed(const FeedSetting &setting)
{
    return std::make_unique<CardFeed>(setting);
}

} // namespace mbopt::sparse
