/* Turns a band of rows from Fortran order into C order. */
#pragma once

#include "data/rows.h"
#include "input/array_header.h"

/* `columns` holds `band.features` columns of `band.count` values each, as the file orders them.
 * Writes the same values to `rows`, with features numbered as NumPy's reshape(n, -1) would. */
void mbopt_transpose_band(const mbopt_array_header *header, mbopt_rows band, const void *columns,
                          void *rows);
