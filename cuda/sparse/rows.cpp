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

Rows::Rows(const mbopt_problem &source, cudaStream_t stream) : source(source)
{
    const mbopt_rows &rows = source.rows;
    const auto features = static_cast<uint32_t>(rows.features);
    int64_t row = 0, next = rows.starts[0];
    entries = upload(start_of(rows.count), "the rows", stream, [&](int64_t) {
        if (next == rows.starts[row + 1])
            return Entry{features, static_cast<float>(overlap_of(source, row++))};
        const int64_t e = next++;
        return Entry{static_cast<uint32_t>(rows.columns[e]),
                     static_cast<const float *>(rows.values)[e]};
    });
    starts = upload(rows.count + 2, "the rows' places", stream,
                    [&](int64_t i) { return start_of(mbopt_min(i, rows.count)); });
    labels = upload(rows.count, "the targets", stream, [&](int64_t i) {
        return Label{source.targets[i], mbopt_row_weight(&source, i)};
    });
    squared_lengths = upload(rows.count, "the rows' lengths", stream, [&](int64_t i) {
        return static_cast<float>(mbopt_sparse_squared_length(&source, i));
    });
    offsets = upload(source.offsets ? features : 0, "the offsets", stream,
                     [&](int64_t j) { return source.offsets[j]; });
    problem = {entries.get(),  starts.get(),
               labels.get(),   squared_lengths.get(),
               offsets.get(),  static_cast<float>(source.offset_squares),
               rows.count,     features,
               source.outputs, source.intercept,
               source.loss,    source.delta};
}

} // namespace mbopt::sparse
