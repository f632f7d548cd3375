/* How a session on sparse rows spends its budget. */
#pragma once

#include "train/backend.h"

namespace mbopt::sparse {

/* A transpose that is held has a mark for each feature in each slab, which should outweigh them. */
constexpr int64_t ENTRIES_PER_MARK = 4;

struct Allowance {
    Allowance(const mbopt_problem &source, int64_t budget);

    /* Of a stage, and of a slab: enough to outlast the launches that sort them, if they can be. */
    int64_t usual_entries;

    bool holds_rows;      // else they stream from the host
    bool holds_transpose; // else each pass sorts each slab
    int64_t most_entries; // of a batch that is staged whole

    /* What the transpose, stages and passes will take once they are used. */
    int64_t promised_bytes;
};

} // namespace mbopt::sparse
