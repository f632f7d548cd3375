#include "sparse/courier.h"

#include <algorithm>

#include "runtime/threads.h"

namespace mbopt::sparse {
namespace {

/* A parcel's arrays, which lie end to end. A row's *note* is its id, or its squared length. */
template <typename Note>
struct Layout {
    Layout(char *bytes, int64_t lines, int64_t entry_count)
        : starts(reinterpret_cast<int64_t *>(bytes)),
          labels(reinterpret_cast<Label *>(starts + lines + 1)),
          entries(reinterpret_cast<Entry *>(labels + lines)),
          notes(reinterpret_cast<Note *>(entries + entry_count))
    {
    }

    int64_t *starts;
    Label *labels;
    Entry *entries;
    Note *notes;
};

int64_t parcel_bytes(int64_t lines, int64_t entries)
{
    return (lines + 1) * ROW_BYTES + entries * int64_t{sizeof(Entry)};
}

constexpr int64_t ROWS_AHEAD = 8;

/* A drawn row is seldom in any cache. */
void ask_for(const mbopt_problem &source, int64_t row)
{
    const mbopt_rows &rows = source.rows;
    __builtin_prefetch(rows.columns + rows.starts[row]);
    __builtin_prefetch(static_cast<const float *>(rows.values) + rows.starts[row]);
    __builtin_prefetch(source.targets + row);
}

} // namespace

void Courier::reserve(int64_t lines, int64_t entries)
{
    conveyor.reserve(parcel_bytes(lines, entries), "the rows in transit");
}

template <typename RowAt, typename NoteOf>
auto Courier::pack(int64_t lines, int ends, RowAt row_at, NoteOf note_of)
{
    using Note = decltype(note_of(0));
    const mbopt_problem &source = rows.source;
    starts.resize(lines + 1);
    for (int64_t i = 0; i < lines; i++)
        starts[i + 1] = starts[i] + rows.length_of(row_at(i), ends);
    const int64_t entries = starts[lines], bytes = parcel_bytes(lines, entries);
    reserve(lines, entries);

    const Layout<Note> packed(conveyor.claim(), lines, entries);
    std::copy(starts.begin(), starts.end(), packed.starts);
    in_parallel(rows.threads, lines, bytes, [&](int64_t first, int64_t end) {
        for (int64_t i = first; i < end; i++) {
            const int64_t row = row_at(i);
            const bool blank = row == source.rows.count;
            ask_for(source, row_at(std::min(i + ROWS_AHEAD, end - 1)));
            packed.notes[i] = note_of(row);
            packed.labels[i] = blank ? Label{} : label_of(source, row);
            if (!blank)
                write_row(source, row, ends, packed.entries + starts[i]);
        }
    });

    const Layout<Note> sent(conveyor.send(bytes), lines, entries);
    Problem problem = rows.problem;
    problem.entries = sent.entries;
    problem.starts = sent.starts;
    problem.labels = sent.labels;
    problem.count = lines;
    return std::pair(problem, sent.notes);
}

Parcel Courier::send(const std::vector<mbopt_row_id> &ids, int extras)
{
    const auto [problem, sent_ids] = pack(
        static_cast<int64_t>(ids.size()), extras, [&](int64_t i) { return ids[i]; },
        [](int64_t row) { return static_cast<mbopt_row_id>(row); });
    return {problem, sent_ids};
}

Problem Courier::send(RowRange range)
{
    auto [problem, squared_lengths] = pack(
        range.count, 1, [&](int64_t i) { return range.first + i; },
        [&](int64_t row) { return squared_length_of(rows.source, row); });
    problem.squared_lengths = squared_lengths;
    return problem;
}

} // namespace mbopt::sparse
