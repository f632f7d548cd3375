/* One thread's rows for the coming steps, drawn early and in bulk so that they can be prefetched.
 */
#pragma once

#include "cpu/simd/anchors.h"
#include "cpu/simd/slopes.h"
#include "math/draw.h"

enum { QUEUE_ROWS = 1024, QUEUE_RESERVE = MBOPT_MAX_TILE_ROWS + MAX_LOOKAHEAD + MAX_BURST };

typedef struct {
    const mbopt_sampler *sampler;
    int member, members;
    int64_t next_step;          /* the first that is not yet in `pending` */
    mbopt_batch pending;        /* positions that are still to be drawn */
    const mbopt_row_id *listed; /* under ranks, the rows of `pending`; else NULL */
    int taken;
    mbopt_row_id ids[QUEUE_ROWS];
} row_queue;

MBOPT_INLINE mbopt_batch share_of(mbopt_batch batch, int member, int members)
{
    if (members == 1)
        return batch;
    const int64_t begin = batch.count * member / members,
                  end = batch.count * (member + 1) / members;
    return (mbopt_batch){batch.stream, batch.first + begin, end - begin};
}

/* mbopt_permute() in place, with the loops turned inside out so that they vectorise. */
static inline void permute_all(mbopt_domain domain, mbopt_random key, int count,
                               uint32_t *restrict x)
{
    for (uint32_t round = 0; round < domain.rounds; round++)
        for (int i = 0; i < count; i++)
            x[i] = mbopt_feistel_round(&domain, &key, round, x[i]);
    for (int i = 0; i < count; i++)
        if (x[i] >= domain.size)
            x[i] = mbopt_permute(&domain, &key, x[i]);
}

/* Turns consecutive positions into rows, a window at a time. */
static inline void draw_from_blocks(mbopt_sampler sampler, mbopt_random key, int count,
                                    mbopt_row_id *restrict ids)
{
    const uint32_t first_row = mbopt_first_block_row(&sampler, &key);
    for (int taken; count > 0; ids += taken, count -= taken) {
        const mbopt_window window = mbopt_window_at(&sampler, ids[0]);
        uint32_t blocks[QUEUE_ROWS];
        taken = (int)mbopt_min(mbopt_min(count, QUEUE_ROWS),
                               window.first + window.domain.size - ids[0]);
        for (int i = 0; i < taken; i++)
            ids[i] -= window.first;
        permute_all(window.domain, mbopt_window_key(&key, window.index), taken, ids);
        for (int i = 0; i < taken; i++)
            blocks[i] = mbopt_slot_of(&sampler, window.first + ids[i]);
        permute_all(sampler.order, key, taken, blocks);
        for (int i = 0; i < taken; i++)
            ids[i] = mbopt_row_in_block(&sampler, first_row, blocks[i], window.first + ids[i]);
    }
}

/* mbopt_draw() for `count` positions. */
static inline void draw_rows(const mbopt_sampler *shared, int64_t stream, int64_t first, int count,
                             mbopt_row_id *restrict ids)
{
    const mbopt_sampler sampler = *shared;
    if (sampler.kind == MBOPT_SAMPLING_REPLACE) {
        for (int i = 0; i < count; i++)
            ids[i] = mbopt_draw_uniform(&sampler, first + i);
        return;
    }
    for (int i = 0; i < count; i++)
        ids[i] = (mbopt_row_id)first + i;
    if (sampler.kind == MBOPT_SAMPLING_BLOCKS)
        draw_from_blocks(sampler, mbopt_philox(sampler.seed, stream), count, ids);
    else if (sampler.kind != MBOPT_SAMPLING_CYCLIC)
        permute_all(sampler.order, mbopt_philox(sampler.seed, stream), count, ids);
}

/* A lone thread's batches follow on from one another, so many are drawn as one stretch. */
static inline void queue_next_stretch(row_queue *queue)
{
    const mbopt_sampler *sampler = queue->sampler;
    mbopt_batch batch = mbopt_batch_at(sampler, queue->next_step);
    int64_t steps = 1;
    if (queue->members == 1 && sampler->kind != MBOPT_SAMPLING_SUBSET) {
        batch.count = mbopt_sampler_has_passes(sampler)
                          ? mbopt_rows_per_pass(sampler) - batch.first
                          : mbopt_round_up(QUEUE_ROWS, sampler->batch_size);
        steps = mbopt_ceil_div(batch.count, sampler->batch_size);
    }
    queue->pending = share_of(batch, queue->member, queue->members);
    queue->next_step += steps;
}

static inline void queue_refill(row_queue *queue)
{
    int filled = QUEUE_ROWS - queue->taken;
    memmove(queue->ids, queue->ids + queue->taken, filled * sizeof *queue->ids);
    queue->taken = 0;
    if (queue->listed) {
        const int count = (int)mbopt_min(queue->pending.count, QUEUE_ROWS - filled);
        memcpy(queue->ids + filled, queue->listed, count * sizeof *queue->ids);
        memset(queue->ids + filled + count, 0, (QUEUE_ROWS - filled - count) * sizeof *queue->ids);
        queue->listed += count;
        queue->pending.count -= count;
        return;
    }
    while (filled < QUEUE_ROWS) {
        mbopt_batch *pending = &queue->pending;
        if (pending->count == 0)
            queue_next_stretch(queue);
        const int count = (int)mbopt_min(pending->count, QUEUE_ROWS - filled);
        draw_rows(queue->sampler, pending->stream, pending->first, count, queue->ids + filled);
        pending->first += count;
        pending->count -= count;
        filled += count;
    }
}

/* There must be no more members than rows in a whole batch. */
MBOPT_INLINE row_queue queue_start(const mbopt_sampler *sampler, int member, int members,
                                   int64_t step)
{
    return (row_queue){sampler, member, members, step, .taken = QUEUE_ROWS};
}

/* Lists a member's share of those rows of the batch that this rank has. Returns how many. */
static int64_t list_own_rows(const row_queue *queue, const mbopt_problem *problem,
                             mbopt_batch batch, mbopt_row_id *list)
{
    const bool in_order = queue->sampler->kind == MBOPT_SAMPLING_CYCLIC;
    const mbopt_row_id first_row = in_order ? 0 : problem->first_row, rows = problem->rows.count;
    batch = share_of(in_order ? mbopt_own_stretch(problem, batch) : batch, queue->member,
                     queue->members);
    int64_t found = 0;
    for (int64_t done = 0; done < batch.count; done += QUEUE_ROWS) {
        mbopt_row_id ids[QUEUE_ROWS];
        const int count = (int)mbopt_min(batch.count - done, QUEUE_ROWS);
        draw_rows(queue->sampler, batch.stream, batch.first + done, count, ids);
        for (int i = 0; i < count; i++) { /* no branch: it would be as often wrong as right */
            list[found] = ids[i] - first_row;
            found += ids[i] - first_row < rows;
        }
    }
    return found;
}

/* How many of the batch's rows this member must take. Under ranks, the queue then holds only those,
 * and `list` is room for them. */
MBOPT_INLINE int64_t queue_begin_step(row_queue *queue, const mbopt_problem *problem,
                                      mbopt_batch batch, mbopt_row_id *list)
{
    if (!problem->ranks)
        return share_of(batch, queue->member, queue->members).count;
    queue->listed = list;
    queue->taken = QUEUE_ROWS;
    return queue->pending.count = list_own_rows(queue, problem, batch, list);
}

/* The next `count` rows, at most a tile's. */
MBOPT_INLINE const mbopt_row_id *queue_take(row_queue *queue, int count)
{
    if (queue->taken > QUEUE_ROWS - QUEUE_RESERVE)
        queue_refill(queue);
    queue->taken += count;
    return queue->ids + queue->taken - count;
}

/* What follows the rows last taken: at least MAX_LOOKAHEAD + MAX_BURST more. */
MBOPT_INLINE const mbopt_row_id *queue_peek(const row_queue *queue)
{
    return queue->ids + queue->taken;
}

/* Assigns the queue's next `count` rows, fetches their targets, and returns their ids. */
MBOPT_INLINE const mbopt_row_id *take_rows(tile *rows, row_queue *queue, int count, float *targets)
{
    const float *all_targets = rows->model->problem.targets;
    const mbopt_row_id *ids = queue_take(queue, count), *coming = ids + rows->prefetch.lookahead;
    rows->count = count;
    for (int i = 0; i < count; i++) {
        assign_row(rows, i, ids[i], coming[i]);
        __builtin_prefetch(all_targets + coming[i]);
        targets[i] = all_targets[ids[i]];
    }
    return ids;
}

/* For the rows that come some way after those just taken. */
MBOPT_INLINE void ask_for_weights_and_anchors(const tile *rows, const mbopt_row_id *taken)
{
    ask_for_row_weights(&rows->model->problem, taken + rows->prefetch.lookahead, rows->count);
    ask_for_anchors(rows->model, taken + rows->prefetch.lookahead, rows->count);
}
