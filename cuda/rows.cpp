#include "rows.h"

#include <algorithm>

namespace mbopt {
namespace {

Problem layout_of(const mbopt_problem &given)
{
    constexpr int FLOATS_PER_SECTOR = 8;
    Problem problem = {};
    problem.count = given.rows.count;
    problem.features = given.rows.features;
    problem.weighted = given.row_weights != nullptr;
    problem.width =
        mbopt_round_up(problem.features + (problem.weighted ? 3 : 2), FLOATS_PER_SECTOR);
    problem.outputs = given.outputs;
    problem.loss = given.loss;
    problem.delta = given.delta;
    return problem;
}

/* What one run cannot do without: its state and gradients, a pass's, and svrg's anchors. */
int64_t run_bytes(const Problem &problem, const mbopt_options &options)
{
    constexpr int WEIGHT_ARRAYS = 12;
    const int64_t outputs = pad_outputs(problem.outputs);
    const int64_t anchors = options.optimizer == MBOPT_OPTIMIZER_SVRG ? problem.count : 0;
    return 4 * outputs * (WEIGHT_ARRAYS * problem.width + anchors);
}

Home choose_home(const mbopt_problem &given, const Problem &problem, int64_t room)
{
    constexpr int64_t AMPLE_WORKING_BYTES = 1 << 30;
    if (given.rows.on_card)
        return Home::AS_GIVEN;
    const int64_t row_room = room - std::min(room / 4, AMPLE_WORKING_BYTES);
    const auto fits = [&](int64_t row_bytes) { return problem.count * row_bytes <= row_room; };
    return fits(4 * problem.width)                                           ? Home::PACKED
           : fits(mbopt_row_bytes(&given.rows) + (problem.weighted ? 8 : 4)) ? Home::AS_GIVEN
                                                                             : Home::HOST;
}

/* Leaves out any gaps between the rows. */
void upload_values(const mbopt_rows &rows, char *to, cudaStream_t stream)
{
    const int64_t bytes = mbopt_row_bytes(&rows);
    const size_t pitch = rows.stride * mbopt_element_bytes(rows.element);
    check(rows.stride == rows.features
              ? cudaMemcpyAsync(to, rows.values, rows.count * bytes, cudaMemcpyHostToDevice, stream)
              : cudaMemcpy2DAsync(to, bytes, rows.values, pitch, bytes, rows.count,
                                  cudaMemcpyHostToDevice, stream),
          "uploading the rows");
}

} // namespace

Source::Source(const mbopt_problem &on_host, cudaStream_t stream, bool only_scaling)
    : problem(on_host), scaling(allocate<float>(2 * on_host.rows.features, "the scaling"))
{
    const int64_t features = on_host.rows.features;
    problem.shift = scaling.get();
    problem.scale = scaling.get() + features;
    copy_async(scaling.get(), on_host.shift, features, cudaMemcpyHostToDevice, stream);
    copy_async(scaling.get() + features, on_host.scale, features, cudaMemcpyHostToDevice, stream);
    const auto upload = [&](const float *&values, Buffer<float> &copy, const char *what) {
        if (!values || only_scaling)
            return;
        copy = allocate<float>(on_host.rows.count, what);
        copy_async(copy.get(), values, on_host.rows.count, cudaMemcpyHostToDevice, stream);
        values = copy.get();
    };
    upload(problem.targets, targets, "the targets");
    upload(problem.row_weights, row_weights, "the rows' weights");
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

Rows::Rows(const mbopt_problem &given, const mbopt_options &options, const Budget &budget,
           cudaStream_t stream)
    : given(given), problem(layout_of(given)),
      home(choose_home(given, problem, budget.left() - run_bytes(problem, options))),
      source(given, stream, home != Home::AS_GIVEN), stream(stream)
{
    constexpr int PORTIONS = 16; // about half are left for a sweep's runs and their snapshots
    if (given.rows.on_card)
        wait(nullptr, "waiting for the default stream");
    else if (home == Home::AS_GIVEN)
        upload_as_given();
    else if (home == Home::PACKED)
        packed = allocate<float>((problem.count + 1) * problem.width, "the rows");
    problem.rows = packed.get();
    portion = std::max<int64_t>(budget.left() - run_bytes(problem, options), 0) / PORTIONS;

    if (home == Home::PACKED)
        upload_packed(budget.left() / 2);
    if (home == Home::HOST) {
        const int64_t row_bytes = std::max(Courier::row_bytes(given), 4 * problem.width);
        courier.emplace(source.problem,
                        mbopt_ceil_div(std::min(portion + 1, STAGE_BYTES), row_bytes),
                        options.threads, stream);
    }
    wait(stream, "uploading the problem");
}

/* Rows cross as they are, bytes as bytes, a slab at a time, and the card scales and pads them. */
void Rows::upload_packed(int64_t transit_bytes)
{
    constexpr int64_t SLAB_BYTES = 32 << 20;
    const mbopt_rows &rows = given.rows;
    const int64_t row_bytes = mbopt_row_bytes(&rows), width = problem.width;
    const int64_t slab =
        std::clamp<int64_t>(std::min(SLAB_BYTES, transit_bytes) / (row_bytes + 8), 1, rows.count);
    const auto values = allocate<char>(slab * row_bytes, "rows in transit");
    const auto labels = allocate<float>(2 * slab, "rows in transit");
    mbopt_problem staged = source.problem;
    staged.rows.values = values.get();
    staged.rows.stride = rows.features;
    staged.targets = labels.get();
    staged.row_weights = problem.weighted ? labels.get() + slab : nullptr;
    for (int64_t first = 0; first < rows.count; first += slab) {
        const int64_t count = std::min(slab, rows.count - first);
        upload_values(mbopt_rows_from(&rows, first, count), values.get(), stream);
        copy_async(labels.get(), given.targets + first, count, cudaMemcpyHostToDevice, stream);
        if (problem.weighted)
            copy_async(labels.get() + slab, given.row_weights + first, count,
                       cudaMemcpyHostToDevice, stream);
        pack_rows(staged, {nullptr, count}, width, packed.get() + first * width, stream);
    }
    check(cudaMemsetAsync(packed.get() + rows.count * width, 0, width * sizeof(float), stream),
          "clearing the blank row");
    wait(stream, "uploading the rows");
}

void Rows::upload_as_given()
{
    as_given = allocate<char>(problem.count * mbopt_row_bytes(&given.rows), "the rows");
    upload_values(given.rows, as_given.get(), stream);
    source.problem.rows.values = as_given.get();
    source.problem.rows.stride = problem.features;
}

int64_t Rows::slab_limit() const
{
    const int64_t staged = mbopt_ceil_div(std::min(portion + 1, STAGE_BYTES), 4 * problem.width);
    return packed ? problem.count : std::min(problem.count, staged);
}

const float *Rows::slab(int64_t first, int64_t count)
{
    if (packed)
        return problem.rows + first * problem.width;
    float *place = packed_slab.reserve(count * problem.width, "a slab of rows", stream);
    if (courier)
        courier->pack(nullptr, first, count, problem.width, place);
    else
        pack_rows(source.from_row(first), {nullptr, count}, problem.width, place, stream);
    return place;
}

void Rows::pack(const RowList &list, float *place, cudaStream_t on)
{
    if (!courier)
        pack_rows(source.problem, list, problem.width, place, on);
    for (int64_t seed = 0; courier && seed < list.seeds; seed++)
        courier->pack(list.ids + seed * list.ids_per_seed, 0, list.count, problem.width,
                      place + seed * list.places_per_seed * problem.width);
}

double Rows::transit_seconds(int64_t count) const
{
    return courier ? static_cast<double>(count * Courier::row_bytes(given)) /
                         MBOPT_UPLOAD_BYTES_PER_SECOND
                   : 0.0;
}

const char *Rows::describe() const
{
    return courier ? ", rows streamed from the host" : as_given ? ", rows kept narrow" : "";
}

void upload_weights(const Problem &problem, float *to, const float *from, int64_t outputs,
                    cudaStream_t stream)
{
    const size_t bytes = (problem.features + 1) * sizeof(float);
    check(cudaMemcpy2DAsync(to, problem.width * sizeof(float), from, bytes, bytes, outputs,
                            cudaMemcpyHostToDevice, stream),
          "uploading weights");
}

} // namespace mbopt
