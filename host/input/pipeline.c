#include "input/pipeline.h"

#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/threads.h"
#include "input/text.h"
#include "math/inline.h"

/* With more threads than this, the stages that take turns would set the pace. */
enum { MOST_THREADS = 16, PIECES_PER_ROUND = 2, PIECES_PER_PAUSE = 16, MESSAGE_BYTES = 1024 };

typedef struct {
    char *text;
    void *scratch;
} worker;

typedef struct {
    const mbopt_stages *stages;
    worker workers[MOST_THREADS];
    atomic_bool has_stopped; /* no more pieces are to be taken */

    pthread_mutex_t taking;
    mbopt_stream *stream;
    int64_t taken;
    bool starts_line;

    pthread_mutex_t merging;
    pthread_cond_t turn_has_passed;
    int64_t merged;
    mbopt_status status;
    char message[MESSAGE_BYTES]; /* since mbopt_last_error() belongs to the thread that failed */
} pipeline;

/* Just past the last `a` or `b`, or `start` if there is neither. */
static const char *after_last(const char *start, const char *end, char a, char b)
{
    const char *found = memrchr(start, a, end - start);
    if (found)
        start = found + 1;
    found = memrchr(start, b, end - start);
    return found ? found + 1 : start;
}

static const char *find_cut(const char *start, const char *end)
{
    end -= end[-1] == '\r'; /* it may be half of a CRLF */
    const char *cut = after_last(start, end, '\n', '\r');
    if (cut == start)
        cut = after_last(start, end, ' ', '\t');
    return cut == start ? end : cut;
}

/* Returns the piece's number, or -1 if there is none below `limit`. */
static int64_t take(pipeline *line, char *text, int64_t limit, mbopt_piece *piece)
{
    int64_t number = -1;
    mbopt_stream *stream = line->stream;
    pthread_mutex_lock(&line->taking);
    if (!line->has_stopped && line->taken < limit) {
        number = line->taken++;
        mbopt_stream_refill_into(stream, text);
        stream->next = stream->ended ? stream->end : find_cut(text, stream->end);
        *piece = (mbopt_piece){text, stream->next, line->starts_line, stream->ended};
        if (stream->ended)
            line->has_stopped = true;
        else
            line->starts_line = mbopt_is_line_end(stream->next[-1]);
    }
    pthread_mutex_unlock(&line->taking);
    return number;
}

static void merge_in_turn(pipeline *line, int64_t number, const mbopt_piece *piece, void *scratch)
{
    pthread_mutex_lock(&line->merging);
    while (line->merged < number)
        pthread_cond_wait(&line->turn_has_passed, &line->merging);
    if (line->status == MBOPT_OK) {
        line->status = line->stages->merge(line->stages->context, piece, scratch);
        if (line->status != MBOPT_OK) {
            snprintf(line->message, sizeof line->message, "%s", mbopt_last_error());
            line->has_stopped = true;
        }
    }
    line->merged++;
    pthread_mutex_unlock(&line->merging);
    pthread_cond_broadcast(&line->turn_has_passed);
}

static void work(pipeline *line, const worker *self, int64_t limit)
{
    mbopt_piece piece;
    for (int64_t number; (number = take(line, self->text, limit, &piece)) >= 0;) {
        line->stages->parse(line->stages->context, &piece, self->scratch);
        merge_in_turn(line, number, &piece, self->scratch);
        if (line->stages->work_ahead)
            line->stages->work_ahead(line->stages->context);
    }
}

static bool equip(pipeline *line, int team)
{
    const mbopt_stream *stream = line->stream;
    const size_t length = stream->ended ? stream->end - stream->next : MBOPT_STREAM_WINDOW;
    for (worker *member = line->workers; member < line->workers + team; member++) {
        if (!member->text)
            *member = (worker){malloc(length + 1), malloc(line->stages->scratch_bytes(length))};
        if (!member->text || !member->scratch)
            return false;
    }
    return true;
}

/* The length of a pipe or an archive is not known, so the team doubles as the text goes on. */
static mbopt_status work_in_rounds(pipeline *line, int most_threads)
{
    const mbopt_stages *stages = line->stages;
    int64_t next_pause = stages->pause ? PIECES_PER_PAUSE : INT64_MAX;
    for (int team = 1; !line->has_stopped; team = (int)mbopt_min(2 * team, most_threads)) {
        if (!equip(line, team))
            return mbopt_fail(MBOPT_ERR_MEMORY, "no memory to read %s", line->stream->name);
        int64_t limit = mbopt_max(next_pause, line->taken + 1);
        if (team < most_threads)
            limit = mbopt_min(limit, line->taken + PIECES_PER_ROUND * (int64_t)team);
#pragma omp parallel num_threads(team)
        work(line, &line->workers[omp_get_thread_num()], limit);
        if (!stages->pause || line->has_stopped || line->taken < next_pause || !line->starts_line)
            continue;
        next_pause = line->taken + PIECES_PER_PAUSE;
        const mbopt_status status = stages->pause(stages->context);
        if (status != MBOPT_OK)
            return status;
    }
    return line->status == MBOPT_OK ? MBOPT_OK : mbopt_fail(line->status, "%s", line->message);
}

mbopt_status mbopt_pipeline_run(mbopt_stream *stream, const mbopt_stages *stages, int threads)
{
    pipeline line = {.stages = stages,
                     .taking = PTHREAD_MUTEX_INITIALIZER,
                     .stream = stream,
                     .starts_line = true,
                     .merging = PTHREAD_MUTEX_INITIALIZER,
                     .turn_has_passed = PTHREAD_COND_INITIALIZER};
    const mbopt_status status =
        work_in_rounds(&line, (int)mbopt_min(mbopt_thread_limit(threads), MOST_THREADS));
    for (int i = 0; i < MOST_THREADS; i++) {
        free(line.workers[i].text);
        free(line.workers[i].scratch);
    }
    return status;
}
