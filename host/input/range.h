/* Some adjacent rows of a file. */
#pragma once

#include <inttypes.h>

#include "core/error.h"

typedef struct {
    int64_t first, end;
} mbopt_range;

/* The share that the options ask for, of a file called `name`. */
static inline mbopt_status mbopt_share_range(const mbopt_read_options *options, const char *name,
                                             int64_t rows, mbopt_range *range)
{
    *range = (mbopt_range){rows * options->share / options->shares,
                           rows * (options->share + 1) / options->shares};
    if (rows >= options->shares)
        return MBOPT_OK;
    return mbopt_fail(MBOPT_ERR_DATA, "%s has too few rows to share among %d processes: %" PRId64,
                      name, options->shares, rows);
}
