/* The processes that share a job. All run the same code, and take every decision from figures that
 * they have agreed, so they make the same exchanges in the same order.
 *
 * A rank that fails just returns. Each exchange begins with a vote, and so does the settling that
 * ends a call. So the others learn of the failure at their next exchange, and return it too. */
#pragma once

#include "math/inline.h"
#include "mbopt.h"
#include "ranks/wire.h"

struct mbopt_ranks {
    mbopt_seat seat;
    const mbopt_wire *wire; /* steps use it directly: a vote would double their wait */
    mbopt_link *link;
    /* A vote that a back end takes before it uses the wire, outside its steps. */
    mbopt_status (*agree)(mbopt_ranks *ranks, mbopt_status own);

    mbopt_status verdict; /* of a vote that failed, until it is settled */
    int64_t outermost;    /* of the purposes in that vote */
    bool is_stranded;     /* it failed amid steps or in NCCL, where the others cannot hear of it */
};

/* With NULL for `ranks`, each of these acts as for a job of one. */

/* mbopt_ranks_agree() for a part of a call, whose failure the rest may recover from. */
mbopt_status mbopt_ranks_settle(mbopt_ranks *ranks, mbopt_status own);

mbopt_status mbopt_ranks_reduce(mbopt_ranks *ranks, mbopt_reduction how, void *values,
                                int64_t count);

/* Replaces each mean over `own` items by the mean over every rank's, of which there are `all`. */
mbopt_status mbopt_ranks_mean(mbopt_ranks *ranks, int64_t own, int64_t all, double *means,
                              int64_t count);

/* Whether it holds on any rank. */
mbopt_status mbopt_ranks_any(mbopt_ranks *ranks, bool *flag);

mbopt_status mbopt_ranks_least(mbopt_ranks *ranks, int64_t *value);

/* Replaces each count by its sum over all the ranks, and gives its sum over those before this. */
mbopt_status mbopt_ranks_scan(mbopt_ranks *ranks, int64_t *counts, int64_t *before, int64_t length);

/* Whether every rank has these bytes. */
mbopt_status mbopt_ranks_compare(mbopt_ranks *ranks, const void *own, size_t bytes, bool *same);

/* Gives every rank the first one's values. */
mbopt_status mbopt_ranks_follow_first(mbopt_ranks *ranks, float *values, int64_t count);

/* Rank r's bytes run from starts[r] to starts[r + 1] - 1. */
typedef struct {
    char *bytes;
    int64_t *starts;
} mbopt_gathering;

/* Gives every rank the bytes of all. Free the gathering even after a failure. */
mbopt_status mbopt_ranks_gather(mbopt_ranks *ranks, const void *own, int64_t bytes,
                                mbopt_gathering *all);
void mbopt_gathering_free(mbopt_gathering *all);
