/* A crew within one process: a thread for each card, and the threads as each other's ranks. */
#pragma once

#include "ranks/ranks.h"

enum { MBOPT_MOST_CARDS = 64 };

/* Card 0 and those like it; an even share would hold the others up for a slower one. */
mbopt_status mbopt_cards_list(int cards[MBOPT_MOST_CARDS], int *count);

/* Calls `work` once for each card, side by side, and for the first on this thread. Inside a
 * caller's own parallel region there may be fewer. A failure names its card. */
mbopt_status mbopt_cards_work(const int *cards, int count,
                              mbopt_status (*work)(void *context, int card, mbopt_ranks *ranks),
                              void *context);
