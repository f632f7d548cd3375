#include "sweep/crew.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/clock.h"
#include "core/error.h"
#include "sweep/arena.h"
#include "train/validation.h"

/* Amid long work, so that a stop or a failure soon reaches all. Each can cost a chunk's wait. */
static const double SECONDS_BETWEEN_MEETINGS = 1.0;

struct mbopt_note {
    void *at;
    int64_t bytes;
    int owner;
};

void mbopt_crew_free(mbopt_crew *crew)
{
    free(crew->notes);
}

static void tell_caller(mbopt_crew *crew)
{
    const mbopt_options *options = crew->options;
    const mbopt_progress progress = {
        .seconds = mbopt_now() - crew->began,
        .objective = NAN,
        .validation = MBOPT_NOT_VALIDATED,
        .finished_runs = crew->finished_runs + crew->own_ended + crew->others_ended,
        .runs = crew->runs,
    };
    if (!crew->stopped && options->on_progress)
        crew->wants_stop = !options->on_progress(&progress, options->context);
}

/* Takes whether this worker is busy, and gives whether any is. A failure also stops the work, and
 * the ranks keep it for the next exchange. */
static mbopt_status attend(mbopt_crew *crew, bool *busy)
{
    struct {
        int64_t stops, busy, ended;
    } news = {crew->wants_stop, *busy, crew->own_ended};
    const mbopt_status status = mbopt_ranks_reduce(crew->ranks, MBOPT_ADD_INT64S, &news, 3);
    crew->met_at = mbopt_now();
    crew->others_ended = news.ended - crew->own_ended;
    *busy = news.busy;
    if ((status || news.stops) && !crew->stopped) {
        crew->stopped = true;
        crew->stopped_at = crew->met_at;
    }
    return status;
}

bool mbopt_crew_goes_on(mbopt_crew *crew)
{
    tell_caller(crew);
    if (!crew->stopped &&
        (crew->wants_stop || mbopt_now() > crew->met_at + SECONDS_BETWEEN_MEETINGS))
        attend(crew, &(bool){true});
    return !crew->stopped;
}

mbopt_status mbopt_crew_meet(mbopt_crew *crew)
{
    for (;; tell_caller(crew)) {
        bool busy = false;
        const mbopt_status status = attend(crew, &busy);
        if (status || !busy)
            return status;
    }
}

void mbopt_crew_post(mbopt_crew *crew, int owner, void *at, int64_t bytes)
{
    if (crew->count == 1 || bytes == 0)
        return;
    if (crew->note_count == crew->note_room) {
        mbopt_note *notes = reallocarray(crew->notes, 2 * crew->note_room + 1, sizeof *notes);
        crew->lacks_memory |= !notes;
        if (!notes)
            return;
        crew->notes = notes;
        crew->note_room = 2 * crew->note_room + 1;
    }
    crew->notes[crew->note_count++] = (mbopt_note){at, bytes, owner};
}

static mbopt_status swap_notes(mbopt_crew *crew, const mbopt_note *notes, const mbopt_note *end)
{
    int64_t bytes = 0;
    for (const mbopt_note *note = notes; note < end; note++)
        bytes += note->owner == crew->self ? note->bytes : 0;
    char *own = malloc(bytes + 1), *next = own;
    if (!own)
        return MBOPT_NO_MEMORY;
    for (const mbopt_note *note = notes; note < end; note++)
        if (note->owner == crew->self)
            next = mempcpy(next, note->at, note->bytes);
    mbopt_gathering all;
    const mbopt_status status = mbopt_ranks_gather(crew->ranks, own, bytes, &all);
    for (const mbopt_note *note = notes; !status && note < end; note++) {
        memcpy(note->at, all.bytes + all.starts[note->owner], note->bytes);
        all.starts[note->owner] += note->bytes;
    }
    mbopt_gathering_free(&all);
    free(own);
    return status;
}

mbopt_status mbopt_crew_share(mbopt_crew *crew)
{
    const int64_t count = crew->note_count;
    crew->note_count = 0;
    const mbopt_status status = crew->lacks_memory ? MBOPT_NO_MEMORY : mbopt_crew_meet(crew);
    return status || count == 0 ? status : swap_notes(crew, crew->notes, crew->notes + count);
}
