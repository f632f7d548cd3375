#pragma once

#include "sparse/lists/list.h"

namespace mbopt::sparse {

/* Lists that lie end to end. Each has the entries of `lines` lines, and is cut into `tiles` tiles
 * in a way that depends on nothing outside it. Places are counted from starts[0]. */
struct Cut {
    const int64_t *starts; // [lists * lines + 1]
    int64_t lists, lines;
    int tiles;
    int64_t longest_whole; // no segment up to this long is split

    /* Without keys, a segment is a line, numbered within its list. With them, it is a run of one
     * key, and a lone list may have `added` entries beyond those of its lines. */
    const uint32_t *keys = nullptr;
    int64_t added = 0;
};

/* Queues the writing of tiles[lists][cut.tiles]. */
void cut_tiles(const Cut &cut, Tile *tiles, cudaStream_t stream);

} // namespace mbopt::sparse
