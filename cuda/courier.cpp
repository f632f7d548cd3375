#include "courier.h"

#include <algorithm>
#include <cstring>

#include "runtime/threads.h"

namespace mbopt {
namespace {

/* The arrays of `count` rows, end to end. A row's place is its own index, unless it is blank. */
struct Parcel {
    Parcel(char *bytes, int64_t count, bool weighted)
        : count(count), places(reinterpret_cast<mbopt_row_id *>(bytes)),
          targets(reinterpret_cast<float *>(places + count)),
          weights(weighted ? targets + count : nullptr),
          values(reinterpret_cast<char *>(targets + (weighted ? 2 : 1) * count))
    {
    }

    int64_t count;
    mbopt_row_id *places;
    float *targets, *weights;
    char *values;
};

/* Only its start: the processor foresees the rest of a long row. */
void prefetch_row(const mbopt_problem &source, int64_t row)
{
    constexpr int64_t LINE_BYTES = 64, MOST_BYTES = 256;
    const auto *start = static_cast<const char *>(mbopt_row_start(&source.rows, row));
    const int64_t bytes = std::min(mbopt_row_bytes(&source.rows), MOST_BYTES);
    for (int64_t at = 0; at < bytes + LINE_BYTES - 1; at += LINE_BYTES)
        __builtin_prefetch(start + std::min(at, bytes - 1));
    __builtin_prefetch(source.targets + row);
    if (source.row_weights)
        __builtin_prefetch(source.row_weights + row);
}

void put_row(const mbopt_problem &source, int64_t row, const Parcel &parcel, int64_t place)
{
    const bool is_blank = row == source.rows.count;
    parcel.places[place] = static_cast<mbopt_row_id>(is_blank ? parcel.count : place);
    if (is_blank)
        return;
    const int64_t bytes = mbopt_row_bytes(&source.rows);
    memcpy(parcel.values + place * bytes, mbopt_row_start(&source.rows, row), bytes);
    parcel.targets[place] = source.targets[row];
    if (parcel.weights)
        parcel.weights[place] = source.row_weights[row];
}

} // namespace

Courier::Courier(const mbopt_problem &source, int64_t parcel_rows, int threads, cudaStream_t stream)
    : source(source), parcel_rows(parcel_rows), threads(threads), stream(stream), conveyor(stream)
{
    conveyor.reserve(parcel_rows * row_bytes(source), "the rows in transit");
}

int64_t Courier::row_bytes(const mbopt_problem &source)
{
    return mbopt_row_bytes(&source.rows) + (source.row_weights ? 12 : 8);
}

void Courier::pack(const mbopt_row_id *ids, int64_t first, int64_t count, int64_t width,
                   float *packed)
{
    constexpr int ROWS_AHEAD = 8;
    const bool weighted = source.row_weights != nullptr;
    for (int64_t done = 0; done < count; done += parcel_rows) {
        const int64_t taken = std::min(parcel_rows, count - done);
        const int64_t bytes = taken * row_bytes(source);
        const Parcel filled(conveyor.claim(), taken, weighted);
        in_parallel(threads, taken, bytes, [&](int64_t begin, int64_t end) {
            for (int64_t i = begin; i < end; i++) {
                if (ids && i + ROWS_AHEAD < end)
                    prefetch_row(source, ids[done + i + ROWS_AHEAD]);
                put_row(source, ids ? ids[done + i] : first + done + i, filled, i);
            }
        });

        const Parcel sent(conveyor.send(bytes), taken, weighted);
        mbopt_problem arrived = source;
        arrived.rows.values = sent.values;
        arrived.rows.count = taken;
        arrived.rows.stride = source.rows.features;
        arrived.targets = sent.targets;
        arrived.row_weights = sent.weights;
        pack_rows(arrived, {sent.places, taken}, width, packed + done * width, stream);
    }
}

} // namespace mbopt
