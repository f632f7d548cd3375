/* A single run as it is held, steps owed and all. It is rare, so the host rearranges the cells. */
#include <cstring>

#include "sparse/steps/cohort.h"

namespace mbopt::sparse {
namespace {

/* Calls move(cell, number) for each number of `pending` that has a cell. */
template <typename Move>
void pair_up(const Job &job, float *cells, const mbopt_pending &pending, Move move)
{
    const int64_t features = job.problem.features, outputs = job.problem.outputs;
    const int64_t fields[MBOPT_STATE_ARRAYS] = {0, job.cells.velocity, job.cells.squares};
    for (int64_t array = 0; array < MBOPT_STATE_ARRAYS; array++) {
        if (array > 0 && !fields[array])
            continue;
        const auto pair_lines = [&](float *numbers, int64_t first, int64_t count) {
            for (int64_t j = 0; numbers && j < count; j++)
                for (int64_t k = 0; k < outputs; k++)
                    move(cells[(first + j) * job.cells.feature_pitch + fields[array] + k],
                         numbers[j * outputs + k]);
        };
        pair_lines(pending.lines[array], 0, features);
        pair_lines(pending.extras + array * MBOPT_EXTRA_WEIGHTS * outputs, features,
                   job.plan.extras);
    }
}

} // namespace

std::vector<float> Cohort::download_cells() const
{
    std::vector<float> held(job.cells.team_pitch);
    copy_async(held.data(), cells.get(), job.cells.team_pitch, cudaMemcpyDeviceToHost, stream);
    wait(stream, "copying the weights");
    return held;
}

void Cohort::fetch_pending(mbopt_pending &pending) const
{
    if (scales)
        copy_async(&pending.scale, scales.get(), 1, cudaMemcpyDeviceToHost, stream);
    std::vector<float> held = download_cells();
    pair_up(job, held.data(), pending, [](float cell, float &number) { number = cell; });
    for (int64_t j = 0; pending.marks && j < job.problem.features; j++)
        std::memcpy(&pending.marks[j], &held[j * job.cells.feature_pitch + job.cells.note],
                    sizeof *pending.marks);
}

/* The extras are in every batch, so they never lag. */
void Cohort::seek(int64_t step, const mbopt_pending *pending)
{
    leg_start = leg_end = step;
    std::vector<float> held = download_cells();
    if (pending)
        pair_up(job, held.data(), *pending, [](float &cell, float number) { cell = number; });
    const int64_t features = job.problem.features;
    for (int64_t j = 0; drifts && j < features + job.plan.extras; j++) {
        const int32_t mark =
            pending && j < features ? pending->marks[j] : moment(step, step).in_window;
        for (int k = 0; k < job.problem.outputs; k++)
            std::memcpy(&held[j * job.cells.feature_pitch + job.cells.note + k], &mark,
                        sizeof mark);
    }
    copy_async(cells.get(), held.data(), job.cells.team_pitch, cudaMemcpyHostToDevice, stream);
    if (drifts)
        enter_window(step);
    if (scales && pending) {
        copy_async(scales.get(), &pending->scale, 1, cudaMemcpyHostToDevice, stream);
        table_scales(job, 0, scales.get(), stream);
    }
    wait(stream, "copying the weights");
}

} // namespace mbopt::sparse
