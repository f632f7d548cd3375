#include "sparse/lists/tiles.h"

#include "sparse/lists/search.cuh"

namespace mbopt::sparse {

/* The segment that has `place`, as a tile. The list runs from `begin` to `end`. */
static __device__ Tile segment_around(const Cut &cut, int64_t list, int64_t begin, int64_t end,
                                      int64_t place)
{
    if (cut.keys) {
        const uint32_t *key = cut.keys + place;
        const int64_t before =
            gallop(place - begin + 1, [&](int64_t i) { return key[-i] == *key; });
        const int64_t after = gallop(end - place, [&](int64_t i) { return key[i] == *key; });
        return {place - before, place + after + 1, *key, 0, 0};
    }
    const int64_t *starts = cut.starts + list * cut.lines, origin = cut.starts[0];
    const int64_t line = line_at(starts, cut.lines, 0, origin + place);
    return {starts[line] - origin, starts[line + 1] - origin, static_cast<uint32_t>(line), 0, 0};
}

/* Evenly spaced marks start the tiles. A mark moves back to the start of its segment, unless that
 * is long and has several: then the first moves back, the last moves on to the segment's end, and
 * the tiles between them are its parts. This finds all of a tile but its end. */
static __device__ Tile start_tile(const Cut &cut, int64_t list, int64_t mark)
{
    const int64_t begin = cut.starts[list * cut.lines] - cut.starts[0];
    const int64_t end = cut.starts[(list + 1) * cut.lines] - cut.starts[0] + cut.added;
    const int64_t spacing = mbopt_ceil_div(end - begin, cut.tiles), place = begin + mark * spacing;
    if (place >= end)
        return {end, end, 0, 0, 0};
    Tile tile = segment_around(cut, list, begin, end, place);
    if (tile.end - tile.begin <= cut.longest_whole)
        return tile;
    const int64_t first = mbopt_ceil_div(tile.begin - begin, spacing);
    const int64_t last = (tile.end - 1 - begin) / spacing;
    if (mark < last) {
        tile.begin = mark == first ? tile.begin : place;
        tile.part = static_cast<int>(mark - first);
        tile.parts = last - first > 1 ? static_cast<int>(last - first) : 0;
    } else if (first < last) {
        tile.begin = tile.end;
        tile.segment++;
    }
    return tile;
}

/* Split: one thread per tile, which also ends the tile before it. */
static __global__ void tiles_kernel(Cut cut, Tile *tiles)
{
    const int64_t count = cut.lists * cut.tiles;
    for (int64_t i = first_item(); i <= count; i += item_stride()) {
        const int64_t list = mbopt_min(i / cut.tiles, cut.lists - 1);
        const Tile tile = start_tile(cut, list, i - list * cut.tiles);
        if (i > 0)
            tiles[i - 1].end = tile.begin;
        if (i == count)
            break;
        tiles[i].begin = tile.begin;
        tiles[i].segment = tile.segment;
        tiles[i].part = tile.part;
        tiles[i].parts = tile.parts;
    }
}

void cut_tiles(const Cut &cut, Tile *tiles, cudaStream_t stream)
{
    launch_over(cut.lists * cut.tiles + 1, stream, tiles_kernel, cut, tiles);
}

} // namespace mbopt::sparse
