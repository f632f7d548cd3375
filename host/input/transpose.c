#include "input/transpose.h"

#include "math/inline.h"

/* A tile fits in the first-level cache, and is a whole cache line of floats wide. */
enum { TILE_FEATURES = 16, TILE_ROWS = 256 };

/* A feature counts the indices after the first with the last fastest; the file does the reverse. */
static int64_t column_of_feature(const mbopt_array_header *header, int64_t feature)
{
    int64_t column = 0;
    for (int d = header->dimensions - 1; d > 1; d--) {
        column = (column + feature % header->shape[d]) * header->shape[d - 1];
        feature /= header->shape[d];
    }
    return column + feature;
}

/* Inlined for each size, so that a copy is one move. */
static inline void transpose(const mbopt_array_header *header, mbopt_rows band, size_t bytes,
                             const char *columns, char *rows)
{
    for (int64_t top = 0; top < band.count; top += TILE_ROWS)
        for (int64_t left = 0; left < band.features; left += TILE_FEATURES) {
            const int64_t width = mbopt_min(band.features - left, TILE_FEATURES);
            const char *sources[TILE_FEATURES];
            for (int64_t j = 0; j < width; j++)
                sources[j] = columns + column_of_feature(header, left + j) * band.count * bytes;
            for (int64_t i = top; i < mbopt_min(top + TILE_ROWS, band.count); i++)
                for (int64_t j = 0; j < width; j++)
                    memcpy(rows + (i * band.stride + left + j) * bytes, sources[j] + i * bytes,
                           bytes);
        }
}

void mbopt_transpose_band(const mbopt_array_header *header, mbopt_rows band, const void *columns,
                          void *rows)
{
    if (band.element == MBOPT_UINT8)
        transpose(header, band, 1, columns, rows);
    else
        transpose(header, band, sizeof(float), columns, rows);
}
