/* Other work that rides along on a pass, so that the rows are fetched once for both. */
#pragma once

#include "data/rows.h"

typedef struct {
    /* Gets each row once, just after the pass has read it, on any of the pass's threads. */
    void (*visit)(void *context, int64_t first, int64_t end);
    void *context;
} mbopt_bystander;

/* Where a pass that has come to row `first` should next pause. One with no `visit` needs none. */
MBOPT_INLINE int64_t mbopt_bystander_stop(mbopt_bystander bystander, const mbopt_rows *rows,
                                          int64_t first, int64_t end)
{
    enum { ENTRIES = 128 << 10, FEWEST_ROWS = 64 };
    const int64_t length = 1 + mbopt_entry_count(rows) / rows->count;
    return bystander.visit
               ? mbopt_min(first + mbopt_round_up(1 + ENTRIES / length, FEWEST_ROWS), end)
               : end;
}

MBOPT_INLINE void mbopt_bystander_show(mbopt_bystander bystander, int64_t first, int64_t end)
{
    if (bystander.visit)
        bystander.visit(bystander.context, first, end);
}
