#include "staged_engine.h"

#include <algorithm>

#include "kernels/launchers.h"

namespace mbopt {
namespace {

class StagedEngine : public Engine {
public:
    StagedEngine(Rows &rows, Job job, int64_t stage_bytes, const EngineMaker &make,
                 cudaStream_t stream)
        : rows(rows), draws(job.draws), width(job.problem.width),
          seeds(job.teams / job.teams_per_seed),
          period(std::clamp<int64_t>(stage_bytes / (4 * width * draws.slots * seeds), 1,
                                     draws.ids_per_seed / draws.slots)),
          stream(stream), stage(allocate_zeros<float>(seeds * period * draws.slots * width,
                                                      "the next rows", stream)),
          places(allocate<mbopt_row_id>(seeds * draws.ids_per_seed, "row indices"))
    {
        job.problem.rows = stage.get();
        job.draws.ids = places.get();
        number_places(job.draws, seeds, period, stream);
        inner = make(job);
    }

    void run(int64_t first, int64_t steps) override
    {
        do { // no steps still make a launch, which shows whether the card accepts it
            const int64_t offset = first % period, taken = std::min(steps, period - offset);
            const RowList list = {draws.ids + first * draws.slots, taken * draws.slots, seeds,
                                  draws.ids_per_seed, period * draws.slots};
            rows.pack(list, stage.get() + offset * draws.slots * width, stream);
            inner->run(first, taken);
            first += taken;
            steps -= taken;
        } while (steps > 0);
    }

private:
    Rows &rows;
    const Draws draws;
    const int64_t width;
    const int seeds;
    const int64_t period; // the steps whose rows the stage holds
    cudaStream_t stream;
    const Buffer<float> stage;
    const Buffer<mbopt_row_id> places;
    std::unique_ptr<Engine> inner;
};

} // namespace

std::unique_ptr<Engine> make_staged_engine(Rows &rows, const Job &job, int64_t stage_bytes,
                                           const EngineMaker &make, cudaStream_t stream)
{
    return std::make_unique<StagedEngine>(rows, job, stage_bytes, make, stream);
}

} // namespace mbopt
