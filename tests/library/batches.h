/* Every kind of sampling, with and without drop-last, at batch sizes around the number of rows. */
#pragma once

#include "mbopt.h"

enum { BATCH_CASES = 5 * 2 * 5, BATCH_CASE_ROWS = 150, LONGEST_BATCH = 200 };

static inline mbopt_options batch_case(int index)
{
    const int64_t sizes[] = {1, 40, MBOPT_AUTO, LONGEST_BATCH, MBOPT_FULL_BATCH};
    mbopt_options options = MBOPT_OPTIONS_INIT;
    options.device = MBOPT_DEVICE_CPU;
    options.seed = UINT64_C(12345678901234567);
    options.sampling = (mbopt_sampling)(index % 5);
    options.block_rows = 8;
    options.window_blocks = 4;
    options.drop_last = index / 5 % 2;
    options.batch_size = sizes[index / 10];
    return options;
}
