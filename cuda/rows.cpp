#include "rows.h"

#include <algorithm>

#include "kernels/launchers.h"

namespace mbopt {

Source::Source(const mbopt_problem &on_host, cudaStream_t stream)
    : problem(on_host), scaling(allocate<float>(2 * on_host.rows.features, "the scaling")),
      targets(allocate<float>(on_host.targets ? on_host.rows.count : 0, "the targets")),
      row_weights(
          allocate<float>(on_host.row_weights ? on_host.rows.count : 0, "the rows' weights"))
{
    const int64_t features = on_host.rows.features;
    problem.shift = scaling.get();
    problem.scale = scaling.get() + features;
    problem.targets = targets.get();
    problem.row_weights = row_weights.get();
    copy_async(scaling.get(), on_host.shift, features, cudaMemcpyHostToDevice, stream);
    copy_async(scaling.get() + features, on_host.scale, features, cudaMemcpyHostToDevice, stream);
    if (targets)
        copy_async(targets.get(), on_host.targets, on_host.rows.count, cudaMemcpyHostToDevice,
                   stream);
    if (row_weights)
        copy_async(row_weights.get(), on_host.row_weights, on_host.rows.count,
                   cudaMemcpyHostToDevice, stream);
}

mbopt_problem Source::from_row(int64_t first) const
{
    mbopt_problem rest = problem;
    rest.rows.values = mbopt_row_start(&rest.rows, first);
    rest.targets += first;
    if (rest.row_weights)
        rest.row_weights += first;
    return rest;
}

Rows::Rows(const mbopt_problem &given, cudaStream_t stream) : source(given, stream), stream(stream)
{
    constexpr int FLOATS_PER_SECTOR = 8;
    problem.count = given.rows.count;
    problem.features = given.rows.features;
    problem.weighted = given.row_weights != nullptr;
    problem.width =
        mbopt_round_up(problem.features + (problem.weighted ? 3 : 2), FLOATS_PER_SECTOR);
    problem.outputs = given.outputs;
    problem.loss = given.loss;
    problem.delta = given.delta;
    if (borrowed())
        wait(nullptr, "waiting for the default stream");
    else
        upload();
    wait(stream, "uploading the problem");
}

/* Rows cross as they are, bytes as bytes, a slab at a time, and the card scales and pads them. */
void Rows::upload()
{
    constexpr int64_t SLAB_BYTES = 32 << 20;
    const mbopt_rows &rows = source.problem.rows;
    const auto size = static_cast<int64_t>(mbopt_element_bytes(rows.element));
    const int64_t slab = std::min(rows.count, mbopt_ceil_div(SLAB_BYTES, rows.stride * size + 1));
    const auto span = [&](int64_t count) {
        return ((count - 1) * rows.stride + rows.features) * size;
    };

    const int64_t width = problem.width;
    packed = allocate<float>((rows.count + 1) * width, "the rows");
    problem.rows = packed.get();
    const auto values = allocate<char>(span(slab), "rows in transit");
    for (int64_t first = 0; first < rows.count; first += slab) {
        mbopt_problem staged = source.from_row(first);
        staged.rows.values = values.get();
        const int64_t count = staged.rows.count = std::min(slab, rows.count - first);
        copy_async(values.get(), static_cast<const char *>(mbopt_row_start(&rows, first)),
                   span(count), cudaMemcpyHostToDevice, stream);
        pack_rows(staged, {nullptr, count}, width, packed.get() + first * width, stream);
    }
    check(cudaMemsetAsync(packed.get() + rows.count * width, 0, width * sizeof(float), stream),
          "clearing the blank row");
    wait(stream, "uploading the rows");
    source.targets.reset(); // each row now carries its own
    source.row_weights.reset();
}

const mbopt_problem *Rows::borrowed() const
{
    return source.problem.rows.on_card ? &source.problem : nullptr;
}

int64_t Rows::slab_limit() const
{
    return borrowed() ? std::min(problem.count, mbopt_ceil_div(STAGE_BYTES, 4 * problem.width))
                      : problem.count;
}

const float *Rows::slab(int64_t first, int64_t count)
{
    if (!borrowed())
        return problem.rows + first * problem.width;
    float *place = packed_slab.reserve(count * problem.width, "a slab of rows", stream);
    pack_rows(source.from_row(first), {nullptr, count}, problem.width, place, stream);
    return place;
}

void upload_weights(const Problem &problem, float *to, const float *from, int64_t outputs,
                    cudaStream_t stream)
{
    const size_t bytes = (problem.features + 1) * sizeof(float);
    check(cudaMemcpy2DAsync(to, problem.width * sizeof(float), from, bytes, bytes, outputs,
                            cudaMemcpyHostToDevice, stream),
          "uploading weights");
}

void download_weights(const Problem &problem, float *to, const float *from, int64_t outputs,
                      cudaStream_t stream)
{
    const size_t bytes = (problem.features + 1) * sizeof(float);
    check(cudaMemcpy2DAsync(to, bytes, from, problem.width * sizeof(float), bytes, outputs,
                            cudaMemcpyDeviceToHost, stream),
          "fetching weights");
}

} // namespace mbopt
