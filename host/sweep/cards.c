#include "sweep/cards.h"

#include <omp.h>
#include <stdio.h>
#include <string.h>

#include "core/error.h"
#include "core/threads.h"

mbopt_status mbopt_cards_list(int cards[MBOPT_MOST_CARDS], int *count)
{
    mbopt_device_info first = {.size = sizeof first}, other = first;
    int all;
    mbopt_status status = mbopt_cuda_device_count(&all);
    *count = 0;
    for (int card = 0; !status && card < mbopt_min(all, MBOPT_MOST_CARDS); card++) {
        status = mbopt_device_describe(MBOPT_DEVICE_CUDA, card, card ? &other : &first);
        if (card == 0 || strcmp(other.name, first.name) == 0)
            cards[(*count)++] = card;
    }
    return status;
}

/* The threads share their memory, so an exchange is a barrier, and a loop over what each has laid
 * on this table. */
typedef struct {
    void *laid[MBOPT_MOST_CARDS];
} table;

static void **lay(mbopt_link *link, void *own)
{
    void **laid = ((table *)link)->laid;
    laid[omp_get_thread_num()] = own;
#pragma omp barrier
    return laid;
}

/* Only the kinds that a crew and its votes use. */
static void combine(mbopt_reduction how, void *into, const void *from, int64_t count)
{
    int64_t *totals = into;
    const int64_t *terms = from;
    for (int64_t i = 0; i < count; i++)
        if (how == MBOPT_ADD_DOUBLES)
            ((double *)into)[i] += ((const double *)from)[i];
        else
            totals[i] =
                how == MBOPT_ADD_INT64S ? totals[i] + terms[i] : mbopt_max(totals[i], terms[i]);
}

static void reduce(mbopt_link *link, mbopt_reduction how, void *values, int64_t count)
{
    void **laid = lay(link, values);
#pragma omp single
    {
        for (int other = 1; other < omp_get_num_threads(); other++)
            combine(how, laid[0], laid[other], count);
        for (int other = 1; other < omp_get_num_threads(); other++)
            memcpy(laid[other], laid[0], count * sizeof(int64_t));
    }
}

static void gather(mbopt_link *link, void *all, const int64_t *starts)
{
    void **laid = lay(link, all);
    for (int other = 0; other < omp_get_num_threads(); other++)
        if (laid[other] != all)
            memcpy((char *)all + starts[other], (char *)laid[other] + starts[other],
                   starts[other + 1] - starts[other]);
#pragma omp barrier
}

mbopt_status mbopt_cards_work(const int *cards, int count,
                              mbopt_status (*work)(void *context, int card, mbopt_ranks *ranks),
                              void *context)
{
    static const mbopt_wire wire = {.reduce = reduce, .gather = gather};
    table shared;
    mbopt_status failure = MBOPT_OK;
    char message[2048];
#pragma omp parallel num_threads(mbopt_thread_limit(count))
    {
        const int self = omp_get_thread_num(), size = omp_get_num_threads();
        mbopt_ranks ranks = {{self, size, self, size}, &wire, .link = (mbopt_link *)&shared};
        const mbopt_status status = work(context, cards[self], &ranks);
#pragma omp critical(mbopt_cards_work)
        if (status && !ranks.verdict && !failure) { /* its own, and not one that it heard of */
            failure = status;
            snprintf(message, sizeof message, "cuda:%d: %s", cards[self], mbopt_last_error());
        }
        const mbopt_status agreed = mbopt_ranks_agree(&ranks, status);
        if (self == 0 && agreed && !failure) {
            failure = agreed;
            snprintf(message, sizeof message, "%s", mbopt_last_error());
        }
    }
    return failure ? mbopt_fail(failure, "%s; --device cuda:N keeps a sweep to one card", message)
                   : MBOPT_OK;
}
