#include "train/read_ahead.h"

#include <sys/mman.h>
#include <unistd.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/options.h"
#include "data/data.h"
#include "math/draw.h"

void mbopt_remark_on_sampling(const mbopt_rows *rows, const mbopt_options *options)
{
    if (options->sampling == MBOPT_SAMPLING_BLOCKS)
        return;
    if (options->block_rows != MBOPT_AUTO || options->window_blocks != MBOPT_AUTO)
        mbopt_remark(options, "--%s has no effect here: it is for --sampling blocks",
                     options->block_rows != MBOPT_AUTO ? "block-rows" : "window-blocks");
    if (options->sampling != MBOPT_SAMPLING_CYCLIC && options->batch_size < rows->count &&
        !options->line_search && mbopt_rows_outgrow_memory(rows))
        mbopt_remark(options,
                     "the rows stay on disk, where --sampling %s may wait for each one; "
                     "--sampling blocks reads long runs, and converges about as well",
                     mbopt_option_choice("sampling", options->sampling));
}

/* Linux cuts a request short at the device's read-ahead size, which is seldom under this piece. */
static void ask_for_bytes(const void *start, const void *end)
{
    enum { PIECE = 128 << 10 };
    char *page = (char *)start - (uintptr_t)start % sysconf(_SC_PAGESIZE);
    for (; page < (const char *)end; page += PIECE)
        madvise(page, mbopt_min(PIECE, (const char *)end - page), MADV_WILLNEED);
}

/* Sparse rows need their starts first, to know where their entries lie. */
typedef enum { STARTS, ENTRIES } part;

/* Of these among all the ranks' rows, asks for those that are here. */
static void ask_for_rows(const mbopt_problem *problem, part wanted, int64_t first, int64_t end)
{
    const mbopt_rows *rows = &problem->rows;
    first = mbopt_max(first - problem->first_row, 0);
    end = mbopt_min(end - problem->first_row, rows->count);
    if (first >= end)
        return;
    if (!rows->starts) {
        ask_for_bytes(mbopt_row_start(rows, first), mbopt_row_start(rows, end));
    } else if (wanted == STARTS) {
        ask_for_bytes(rows->starts + first, rows->starts + end + 1);
    } else {
        const float *values = rows->values;
        ask_for_bytes(rows->columns + rows->starts[first], rows->columns + rows->starts[end]);
        ask_for_bytes(values + rows->starts[first], values + rows->starts[end]);
    }
}

static void ask_for_blocks(const mbopt_read_ahead *ahead, part wanted)
{
    const mbopt_sampler *sampler = &ahead->method->sampler;
    const int64_t rows = sampler->rows;
    for (int64_t position = ahead->first, count; position < ahead->end && !ahead->stops;
         position += count) {
        const mbopt_random key = mbopt_philox(sampler->seed, position / rows);
        const int64_t first = mbopt_row_at_place(sampler, &key, position % rows);
        count = mbopt_min(INT64_C(1) << sampler->block_bits, rows - position % rows);
        ask_for_rows(ahead->problem, wanted, first, first + count);
        ask_for_rows(ahead->problem, wanted, 0, first + count - rows); /* if it wraps around */
    }
}

static void *ask(void *context)
{
    const mbopt_read_ahead *ahead = context;
    if (ahead->problem->rows.starts)
        ask_for_blocks(ahead, STARTS);
    ask_for_blocks(ahead, ENTRIES);
    return NULL;
}

static void join(mbopt_read_ahead *ahead)
{
    if (ahead->asks)
        pthread_join(ahead->thread, NULL);
    ahead->asks = false;
}

/* Moves the request on to the windows of this step's batch, less any that it has had. */
static void aim_at(mbopt_read_ahead *ahead, int64_t step)
{
    const mbopt_sampler *sampler = &ahead->method->sampler;
    const mbopt_batch batch = mbopt_batch_at(sampler, step);
    const int64_t pass = batch.stream * sampler->rows;
    const mbopt_window last = mbopt_window_at(sampler, batch.first + batch.count - 1);
    ahead->first = mbopt_max(ahead->end, pass + mbopt_window_at(sampler, batch.first).first);
    ahead->end = pass + last.first + last.domain.size;
}

int64_t mbopt_read_ahead_from(mbopt_read_ahead *ahead, int64_t step)
{
    if (step < ahead->until)
        return ahead->until;
    const mbopt_sampler *sampler = &ahead->method->sampler;
    join(ahead);
    aim_at(ahead, step);
    ask(ahead); /* for nothing, except at the start */
    ahead->until = mbopt_step_from(sampler, ahead->end);
    const mbopt_batch last = mbopt_batch_at(sampler, ahead->until - 1);
    ahead->until -= last.stream * sampler->rows + last.first + last.count > ahead->end;
    if (ahead->until < ahead->method->timetable.planned_steps) {
        aim_at(ahead, ahead->until);
        ahead->asks = pthread_create(&ahead->thread, NULL, ask, ahead) == 0;
    }
    return ahead->until;
}

void mbopt_read_ahead_open(const mbopt_problem *problem, const mbopt_method *method,
                           const mbopt_options *options, mbopt_read_ahead *ahead)
{
    const mbopt_sampler *sampler = &method->sampler;
    const bool is_needed =
        sampler->kind == MBOPT_SAMPLING_BLOCKS && mbopt_rows_outgrow_memory(&problem->rows);
    *ahead = (mbopt_read_ahead){problem, method, .until = is_needed ? 0 : INT64_MAX};
    if (!is_needed)
        return;
    const double bytes = (double)mbopt_rows_bytes(&problem->rows);
    const double window = bytes * sampler->last_window.size / (double)sampler->rows;
    const double block = ldexp(bytes / (double)problem->rows.count, (int)sampler->block_bits);
    mbopt_remark(options,
                 "reading the rows from disk in blocks of %.3g MB, and windows of up to %.0f MB%s",
                 1e-6 * block, 1e-6 * window,
                 2 * window > (double)mbopt_memory_limit()
                     ? "; two must fit in memory, so lower --block-rows"
                     : "");
}

void mbopt_read_ahead_close(mbopt_read_ahead *ahead)
{
    ahead->stops = true;
    join(ahead);
}
