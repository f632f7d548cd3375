#include "sparse/rows.h"

#include "train/sparse_rows.h"

namespace mbopt::sparse {
namespace {

double overlap_of(const mbopt_problem &source, int64_t row)
{
    double sum = 0.0;
    for (int64_t e = 0; source.offsets && e < mbopt_row_length(&source.rows, row); e++)
        sum += static_cast<double>(mbopt_entry_value(&source.rows, row, e)) *
               source.offsets[mbopt_entry_column(&source.rows, row, e)];
    return sum;
}

} // namespace

void write_row(const mbopt_problem &source, int64_t row, int ends, Entry *to)
{
    const mbopt_rows &rows = source.rows;
    const int64_t length = mbopt_row_length(&rows, row);
    const int32_t *columns = rows.columns + rows.starts[row];
    const float *values = static_cast<const float *>(rows.values) + rows.starts[row];
#pragma omp simd
    for (int64_t e = 0; e < length; e++) {
        to[e].index = static_cast<uint32_t>(columns[e]);
        to[e].value = values[e];
    }
    std::fill_n(
        to + length, ends,
        Entry{static_cast<uint32_t>(rows.features), static_cast<float>(overlap_of(source, row))});
}

Label label_of(const mbopt_problem &source, int64_t row)
{
    return {source.targets[row], mbopt_row_weight(&source, row)};
}

float squared_length_of(const mbopt_problem &source, int64_t row)
{
    return static_cast<float>(mbopt_sparse_squared_length(&source, row));
}

void Rows::upload_entries(cudaStream_t stream)
{
    const int64_t count = source.rows.count;
    entries = allocate<Entry>(start_of(count), "the rows");
    std::vector<Entry> some;
    for (int64_t row = 0; row < count;) {
        const int64_t first = start_of(row);
        for (; row < count && start_of(row) - first < UPLOADED_AT_ONCE; row++) {
            if (const size_t needed = start_of(row + 1) - first; needed > some.size())
                some.resize(needed);
            write_row(source, row, 1, &some[start_of(row) - first]);
        }
        copy_async(entries.get() + first, some.data(), start_of(row) - first,
                   cudaMemcpyHostToDevice, stream);
        wait(stream, "uploading");
    }
}

void Rows::hold(cudaStream_t stream)
{
    const int64_t count = source.rows.count;
    upload_entries(stream);
    starts = upload(count + 2, "the rows' places", stream,
                    [&](int64_t i) { return start_of(mbopt_min(i, count)); });
    labels = upload(count, "the targets", stream, [&](int64_t i) { return label_of(source, i); });
    squared_lengths = upload(count, "the rows' lengths", stream,
                             [&](int64_t i) { return squared_length_of(source, i); });
}

Rows::Rows(const mbopt_problem &source, bool held, int threads, cudaStream_t stream)
    : source(source), threads(threads)
{
    const mbopt_rows &rows = source.rows;
    const auto features = static_cast<uint32_t>(rows.features);
    if (held)
        hold(stream);
    offsets = upload(source.offsets ? features : 0, "the offsets", stream,
                     [&](int64_t j) { return source.offsets[j]; });
    problem = {entries.get(),  starts.get(),
               labels.get(),   squared_lengths.get(),
               offsets.get(),  static_cast<float>(source.offset_squares),
               rows.count,     features,
               source.outputs, source.intercept,
               source.loss,    source.delta};
}

Problem Rows::part(RowRange range) const
{
    Problem own = problem;
    own.starts += range.first;
    own.labels += range.first;
    own.squared_lengths += range.first;
    own.count = range.count;
    return own;
}

} // namespace mbopt::sparse
