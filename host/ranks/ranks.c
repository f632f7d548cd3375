#include "ranks/ranks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "core/error.h"
#include "core/module.h"

enum { MESSAGE_WORDS = 256, KINDS_OF_REDUCTION = MBOPT_MAX_INT64S + 1 };

/* What a vote is for, from the outermost. */
enum { TO_END_CALL, TO_END_PART, TO_GO_ON_IN_BACK_END, TO_GATHER, TO_REDUCE };

static mbopt_status settle_in_back_end(mbopt_ranks *ranks, mbopt_status own);

mbopt_status mbopt_ranks_join(const void *communicator, mbopt_ranks **joined)
{
    if (!joined)
        return mbopt_fail(MBOPT_ERR_USAGE, "mbopt_ranks_join needs a place for the ranks");
    *joined = NULL;
    void *symbol;
    if (!MBOPT_HAS_MPI)
        return mbopt_fail(MBOPT_ERR_DEVICE, "this build of mbopt has no MPI");
    if (mbopt_module_symbol("libmbopt-mpi.so", MBOPT_WIRE_SYMBOL, &symbol))
        return mbopt_fail(MBOPT_ERR_DEVICE, "MPI did not load: %s", mbopt_last_error());
    const mbopt_wire *wire = symbol;
    if (wire->version != MBOPT_WIRE_INTERFACE)
        return mbopt_fail(MBOPT_ERR_DEVICE, "libmbopt-mpi.so is from another version of mbopt");
    mbopt_ranks *ranks = malloc(sizeof *ranks);
    if (!ranks)
        return mbopt_fail(MBOPT_ERR_MEMORY, "no memory to join the ranks");
    *ranks = (mbopt_ranks){.wire = wire, .agree = settle_in_back_end};
    const char *problem = wire->open(communicator, &ranks->link, &ranks->seat);
    if (problem) {
        free(ranks);
        return mbopt_fail(MBOPT_ERR_USAGE, "%s", problem);
    }
    *joined = ranks;
    return MBOPT_OK;
}

/* Leaving waits for the others, which a stranded rank would do for ever. */
void mbopt_ranks_leave(mbopt_ranks *ranks)
{
    if (ranks && !ranks->is_stranded)
        ranks->wire->close(ranks->link);
    free(ranks);
}

int mbopt_ranks_self(const mbopt_ranks *ranks)
{
    return ranks ? ranks->seat.self : 0;
}

int mbopt_ranks_count(const mbopt_ranks *ranks)
{
    return ranks ? ranks->seat.count : 1;
}

/* The status and message of the first rank that failed. It is named unless all of them did. */
static mbopt_status share_failure(const mbopt_ranks *ranks, int first, mbopt_status own)
{
    struct {
        int64_t failures, status;
        char message[MESSAGE_WORDS * sizeof(int64_t)];
    } news = {.failures = own != MBOPT_OK};
    if (ranks->seat.self == first) {
        news.status = own;
        snprintf(news.message, sizeof news.message, "%s", mbopt_last_error());
    }
    ranks->wire->reduce(ranks->link, MBOPT_ADD_INT64S, &news, sizeof news / sizeof(int64_t));
    if (news.failures == ranks->seat.count)
        return mbopt_fail((mbopt_status)news.status, "%s", news.message);
    return mbopt_fail((mbopt_status)news.status, "rank %d: %s", first, news.message);
}

/* `purpose` stands for what is to follow, which must be the same on every rank. */
static mbopt_status vote(mbopt_ranks *ranks, mbopt_status own, int64_t purpose)
{
    if (ranks->verdict)
        return ranks->verdict;
    int64_t ballot[] = {own ? ranks->seat.count - ranks->seat.self : 0, purpose, -purpose};
    ranks->wire->reduce(ranks->link, MBOPT_MAX_INT64S, ballot, 3);
    ranks->outermost = -ballot[2];
    if (ballot[0])
        ranks->verdict = share_failure(ranks, ranks->seat.count - (int)ballot[0], own);
    else if (ballot[1] != -ballot[2])
        ranks->verdict = mbopt_fail(MBOPT_ERR_USAGE, "the ranks are out of step; all must make the "
                                                     "same calls, with the same build of mbopt");
    return ranks->verdict;
}

/* A failure stands, with no more votes, until this rank is as far out as any that voted. */
static mbopt_status settle(mbopt_ranks *ranks, mbopt_status own, int purpose)
{
    if (!ranks)
        return own;
    if (ranks->is_stranded)
        return own ? own : mbopt_fail(MBOPT_ERR_DEVICE, "this rank has lost touch with the others");
    const mbopt_status verdict = vote(ranks, own, purpose);
    if (purpose <= ranks->outermost)
        ranks->verdict = MBOPT_OK;
    return verdict;
}

mbopt_status mbopt_ranks_agree(mbopt_ranks *ranks, mbopt_status own)
{
    return settle(ranks, own, TO_END_CALL);
}

mbopt_status mbopt_ranks_settle(mbopt_ranks *ranks, mbopt_status own)
{
    return settle(ranks, own, TO_END_PART);
}

static mbopt_status settle_in_back_end(mbopt_ranks *ranks, mbopt_status own)
{
    return settle(ranks, own, TO_GO_ON_IN_BACK_END);
}

bool mbopt_ranks_are_in_step(const mbopt_ranks *ranks)
{
    return !ranks || !ranks->is_stranded;
}

mbopt_status mbopt_ranks_reduce(mbopt_ranks *ranks, mbopt_reduction how, void *values,
                                int64_t count)
{
    if (!ranks)
        return MBOPT_OK;
    const mbopt_status status = vote(ranks, MBOPT_OK, TO_REDUCE + KINDS_OF_REDUCTION * count + how);
    if (!status)
        ranks->wire->reduce(ranks->link, how, values, count);
    return status;
}

mbopt_status mbopt_ranks_mean(mbopt_ranks *ranks, int64_t own, int64_t all, double *means,
                              int64_t count)
{
    for (int64_t i = 0; ranks && i < count; i++)
        means[i] *= (double)own / (double)all;
    return mbopt_ranks_reduce(ranks, MBOPT_ADD_DOUBLES, means, count);
}

mbopt_status mbopt_ranks_any(mbopt_ranks *ranks, bool *flag)
{
    int64_t value = *flag;
    const mbopt_status status = mbopt_ranks_reduce(ranks, MBOPT_MAX_INT64S, &value, 1);
    *flag = value;
    return status;
}

mbopt_status mbopt_ranks_least(mbopt_ranks *ranks, int64_t *value)
{
    int64_t negated = -*value;
    const mbopt_status status = mbopt_ranks_reduce(ranks, MBOPT_MAX_INT64S, &negated, 1);
    *value = -negated;
    return status;
}

static mbopt_status no_memory(void)
{
    return mbopt_fail(MBOPT_ERR_MEMORY, "no memory for what the other ranks send");
}

mbopt_status mbopt_ranks_gather(mbopt_ranks *ranks, const void *own, int64_t bytes,
                                mbopt_gathering *all)
{
    const int self = mbopt_ranks_self(ranks), count = mbopt_ranks_count(ranks);
    *all = (mbopt_gathering){.starts = calloc(count + 1, sizeof *all->starts)};
    if (!all->starts)
        return no_memory();
    for (int later = self + 1; later <= count; later++)
        all->starts[later] = bytes;
    mbopt_status status = mbopt_ranks_reduce(ranks, MBOPT_ADD_INT64S, all->starts, count + 1);
    if (status)
        return status;
    all->bytes = malloc(all->starts[count] + 1);
    if (!all->bytes)
        return no_memory();
    if (bytes)
        memcpy(all->bytes + all->starts[self], own, bytes);
    status = ranks ? vote(ranks, MBOPT_OK, TO_GATHER) : MBOPT_OK;
    if (ranks && !status)
        ranks->wire->gather(ranks->link, all->bytes, all->starts);
    return status;
}

void mbopt_gathering_free(mbopt_gathering *all)
{
    free(all->bytes);
    free(all->starts);
}

mbopt_status mbopt_ranks_scan(mbopt_ranks *ranks, int64_t *counts, int64_t *before, int64_t length)
{
    memset(before, 0, length * sizeof *before);
    if (!ranks)
        return MBOPT_OK;
    mbopt_gathering all;
    const mbopt_status status =
        mbopt_ranks_gather(ranks, counts, length * (int64_t)sizeof *counts, &all);
    for (int rank = 0; !status && rank < ranks->seat.count; rank++) {
        const int64_t *theirs = (const int64_t *)(all.bytes + all.starts[rank]);
        for (int64_t i = 0; rank != ranks->seat.self && i < length; i++) {
            counts[i] += theirs[i];
            before[i] += rank < ranks->seat.self ? theirs[i] : 0;
        }
    }
    mbopt_gathering_free(&all);
    return status;
}

mbopt_status mbopt_ranks_compare(mbopt_ranks *ranks, const void *own, size_t bytes, bool *same)
{
    const int64_t hash = ranks ? (int64_t)crc32_z(0, own, bytes) : 0;
    int64_t extremes[] = {hash, -hash};
    const mbopt_status status = mbopt_ranks_reduce(ranks, MBOPT_MAX_INT64S, extremes, 2);
    *same = extremes[0] == -extremes[1];
    return status;
}

mbopt_status mbopt_ranks_follow_first(mbopt_ranks *ranks, float *values, int64_t count)
{
    if (mbopt_ranks_self(ranks) > 0)
        memset(values, 0, count * sizeof *values);
    return mbopt_ranks_reduce(ranks, MBOPT_ADD_UINT32S, values, count);
}
