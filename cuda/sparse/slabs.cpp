#include "sparse/slabs.h"

#include <algorithm>

#include "sparse/lists/tiles.h"

namespace mbopt::sparse {
namespace {

constexpr const char *TRANSPOSED = "the transposed rows";

int tiles_for(int64_t entries)
{
    constexpr int64_t TILE_ENTRIES = 512;
    return static_cast<int>(mbopt_ceil_div(entries, TILE_ENTRIES));
}

} // namespace

Slabs::Slabs(const Rows &rows, const Allowance &allowance, cudaStream_t stream)
    : rows(rows), allowance(allowance), stream(stream),
      marks(allowance.holds_transpose ? rows.problem.features + int64_t{1} : 0),
      courier(rows, stream)
{
    divide_rows();
    if (!allowance.holds_rows) {
        courier.reserve(most_rows, most_entries);
        row_tiles = allocate<Tile>(most_tiles, "the rows' tiles");
        return;
    }
    for (Held &slab : held) {
        slab.row_tiles = allocate<Tile>(tiles_for(slab.entries), "the rows' tiles");
        cut_rows(rows.part(slab.rows), slab, slab.row_tiles.get());
    }
}

void Slabs::divide_rows()
{
    const int64_t count = rows.problem.count, usual = allowance.usual_entries;
    const auto is_full = [&](const Held &slab) {
        return slab.entries >= ENTRIES_PER_MARK * marks &&
               std::max(slab.entries / (marks ? 2 : 1), slab.rows.count * rows.problem.outputs) >=
                   usual;
    };
    for (int64_t row = 0; row < count;) {
        Held &slab = held.emplace_back(Held{{row, 0}, 0, {}, {}});
        for (; row < count && !is_full(slab); slab.rows.count++)
            slab.entries += rows.length_of(row++, 1);
        most_rows = std::max(most_rows, slab.rows.count);
        most_entries = std::max(most_entries, slab.entries + marks);
    }
    most_tiles = tiles_for(most_entries);
}

void Slabs::cut_rows(const Problem &own, const Held &slab, Tile *tiles) const
{
    cut_tiles({own.starts, 1, own.count, tiles_for(slab.entries), 0}, tiles, stream);
}

Slabs::Sorting Slabs::make_sorting() const
{
    Sorting made = {allocate_zeros<uint32_t>(2 * most_entries + 1, TRANSPOSED, stream),
                    allocate<Entry>(most_entries, TRANSPOSED),
                    {}}; // a kernel reads one key too many
    made.room.reserve(sort_bytes(most_entries, rows.problem.features + int64_t{1}), TRANSPOSED,
                      stream);
    return made;
}

Slabs::Transpose Slabs::make_transpose(int64_t entries) const
{
    return {allocate<Entry>(entries, TRANSPOSED), allocate<Tile>(tiles_for(entries), TRANSPOSED)};
}

void Slabs::transpose(const Problem &own, const Held &slab, Sorting &with,
                      const Transpose &to) const
{
    const int64_t count = slab.entries + marks;
    const KeyedList from = {with.keys.get(), with.entries.get()},
                    sorted = {from.keys + most_entries, to.entries.get()};
    key_by_feature(own, slab.entries, marks, from, stream);
    sort_entries(from, sorted, count, own.features + int64_t{1}, with.room, stream);
    cut_tiles({own.starts, 1, own.count, tiles_for(count), 0, sorted.keys, marks}, to.tiles.get(),
              stream);
}

void Slabs::prepare_transposes()
{
    if (has_transposes)
        return;
    Sorting made = make_sorting();
    if (allowance.holds_transpose) {
        for (Held &slab : held) {
            slab.transpose = make_transpose(slab.entries + marks);
            transpose(rows.part(slab.rows), slab, made, slab.transpose);
        }
        wait(stream, "transposing the rows");
    } else {
        passing = make_transpose(most_entries);
        sorting = std::move(made);
    }
    has_transposes = true;
}

Slab Slabs::open(const Held &slab, bool with_transpose)
{
    const Problem own = allowance.holds_rows ? rows.part(slab.rows) : courier.send(slab.rows);
    MarkedList by_row = {own.entries, row_tiles.get(), tiles_for(slab.entries), own.features};
    if (allowance.holds_rows) {
        by_row.entries += rows.start_of(slab.rows.first);
        by_row.tiles = slab.row_tiles.get();
    } else {
        cut_rows(own, slab, row_tiles.get());
    }
    if (!with_transpose)
        return {own, by_row, {}};

    if (!allowance.holds_transpose)
        transpose(own, slab, sorting, passing);
    const Transpose &found = allowance.holds_transpose ? slab.transpose : passing;
    return {own,
            by_row,
            {found.entries.get(), found.tiles.get(), tiles_for(slab.entries + marks),
             static_cast<uint32_t>(own.count),
             marks ? nullptr : sorting.keys.get() + most_entries}};
}

} // namespace mbopt::sparse
