#include "kernels/launchers.h"
#include "math/draw.h"
#include "sparse/steps/feed.h"

namespace mbopt::sparse {
namespace {

class HostFeed : public Feed {
public:
    HostFeed(const FeedSetting &setting, Courier &courier);

    void begin(const mbopt_method &method, int64_t first, int64_t end) override;
    Load next() override;

private:
    bool draw_list(uint64_t seed, int64_t most_entries);
    void draw_steps_that_fit();

    const Rows &rows;
    const Job &job;
    Stage &stage;
    Courier &courier;
    mbopt_step *const steps;
    const int64_t stage_steps;

    mbopt_sampler sampler = {};
    int64_t step = 0, leg_end = 0;
    int64_t taken = 0; // of that step's batch

    std::vector<mbopt_row_id> ids; // [steps][seeds][slots], of the load at hand
    int64_t entries = 0;
};

HostFeed::HostFeed(const FeedSetting &setting, Courier &courier)
    : rows(setting.rows), job(setting.job), stage(setting.stage), courier(courier),
      steps(setting.steps),
      stage_steps(stage.prepare(job, job.plan.in_pieces ? 1 : setting.chunk_steps))
{
    courier.reserve(stage_steps * job.plan.seeds * job.plan.slots, stage.most_usual_entries());
}

void HostFeed::begin(const mbopt_method &method, int64_t first, int64_t end)
{
    sampler = method.sampler;
    step = first;
    leg_end = end;
    taken = 0;
    draw_steps(method, 1, first, end - first, {nullptr, steps, 0, 0}, stage.stream);
}

/* Lists this rank's next members of the batch, at least one and as many as fit, and then blanks.
 * Returns whether that was the rest of them. */
bool HostFeed::draw_list(uint64_t seed, int64_t most_entries)
{
    mbopt_sampler own = sampler;
    own.seed = seed;
    const mbopt_batch batch = mbopt_batch_at(&own, step);
    const mbopt_random key = mbopt_philox(seed, batch.stream);
    const int64_t count = rows.problem.count;
    const size_t begin = ids.size(), end = begin + job.plan.slots;
    for (; taken < batch.count; taken++) {
        const int64_t row = mbopt_draw(&own, &key, batch.first + taken) - rows.source.first_row;
        if (row < 0 || row >= count)
            continue;
        const int64_t length = rows.length_of(row, job.plan.extras);
        if (ids.size() == end || (ids.size() > begin && entries + length > most_entries))
            break;
        ids.push_back(static_cast<mbopt_row_id>(row));
        entries += length;
    }
    ids.resize(end, static_cast<mbopt_row_id>(count));
    taken = taken < batch.count ? taken : 0;
    return taken == 0;
}

void HostFeed::draw_steps_that_fit()
{
    for (const int64_t end = mbopt_min(step + stage_steps, leg_end); step < end; step++) {
        const size_t lines = ids.size();
        const int64_t earlier = entries;
        for (int seed = 0; seed < job.plan.seeds; seed++)
            draw_list(sampler.seed + seed, INT64_MAX);
        if (lines > 0 && entries > stage.most_usual_entries()) {
            ids.resize(lines);
            entries = earlier;
            return;
        }
    }
}

Load HostFeed::next()
{
    const int64_t first = step, slots = job.plan.slots, per_step = job.plan.seeds * slots;
    ids.clear();
    entries = 0;
    if (job.plan.in_pieces)
        step += draw_list(sampler.seed, stage.most_usual_entries());
    else
        draw_steps_that_fit();

    const Parcel parcel = courier.send(ids, job.plan.extras);
    const Problem &sent = parcel.problem;
    Staged staged = stage.fill(job, {sent.starts, sent.starts, sent.labels, sent.entries},
                               sent.count / per_step, entries);
    staged.ids = {parcel.ids, slots, per_step};
    return {staged, first, step};
}

} // namespace

std::unique_ptr<Feed> make_host_feed(const FeedSetting &setting, Courier &courier)
{
    return std::make_unique<HostFeed>(setting, courier);
}

} // namespace mbopt::sparse
