/* The workers that share a sweep: the ranks of a job, or a thread for each card.
 *
 * Each has all the rows and a whole study of its own, and takes every decision from figures that
 * all have. Only the work is divided: a worker steps and gauges its own runs, and posts what it
 * finds. Weights stay where they are. A crew of one does the same, with nobody to tell. */
#pragma once

#include "ranks/ranks.h"

typedef struct mbopt_note mbopt_note;

/* Start from zero, and give it a seat. */
typedef struct {
    mbopt_ranks *ranks;
    int self, count;

    const mbopt_options *options; /* for on_progress */
    double began;
    int64_t runs, finished_runs;     /* the second: those in the tree */
    int64_t own_ended, others_ended; /* and those that are not there yet */

    bool wants_stop, stopped; /* the second is the same on all just after they have met */
    double met_at, stopped_at;

    mbopt_note *notes;
    int64_t note_count, note_room;
    bool lacks_memory;
} mbopt_crew;

MBOPT_INLINE void mbopt_crew_seat(mbopt_crew *crew, mbopt_ranks *ranks)
{
    crew->ranks = ranks;
    crew->self = mbopt_ranks_self(ranks);
    crew->count = mbopt_ranks_count(ranks);
}

void mbopt_crew_free(mbopt_crew *crew);

/* Tells the caller how far the sweep is, and returns whether to go on. Workers may call it as often
 * as they like amid their own work, so its answer must not decide what they exchange next. */
bool mbopt_crew_goes_on(mbopt_crew *crew);

/* Every worker makes each of the calls below, in the same order. */

/* Waits until the others have finished their own work too. They can then use the ranks directly,
 * until the next mbopt_crew_goes_on(). */
mbopt_status mbopt_crew_meet(mbopt_crew *crew);

/* Lists bytes that `owner` has, and that the next mbopt_crew_share() gives to the rest. */
void mbopt_crew_post(mbopt_crew *crew, int owner, void *at, int64_t bytes);
#define MBOPT_POST(crew, owner, object) mbopt_crew_post(crew, owner, &(object), sizeof(object))

/* Meets first. */
mbopt_status mbopt_crew_share(mbopt_crew *crew);
