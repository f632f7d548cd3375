/* Training steps. Sums run in a fixed order, so a rerun gives the same bits. */
#pragma once

#include "cpu/simd/products.h"
#include "cpu/simd/single_row.h"

/* Sums the gradient of the queue's next `count` rows, in float32. */
static void sum_few_rows(const mbopt_cpu_team *team, tile *rows, row_queue *queue, int count,
                         float *gradient)
{
    const mbopt_problem *problem = &rows->model->problem;
    float targets[MBOPT_MAX_TILE_ROWS] = {0}, room[MBOPT_MAX_TILE_ROWS];
    int done = 0;
    do { /* an empty share takes one empty tile, which clears the gradient */
        const mbopt_row_id *ids =
            take_rows(rows, queue, (int)mbopt_min(rows->model->tile_rows, count - done), targets);
        ask_for_weights_and_anchors(rows, ids);
        const float *row_weights = gather_row_weights(problem, ids, rows->count, room);
        score_tile(rows);
        if (team->sharing == MBOPT_SHARE_COLUMNS)
            join_scores(team, problem->outputs, SCORE_STRIDE, rows->count, rows->scratch->scores);
        slopes_tile(rows->model, targets, row_weights, rows->count, rows->scratch->scores);
        subtract_anchors(rows->model, ids, rows->count, SCORE_STRIDE, rows->scratch->scores);
        gradient_tile(rows, done > 0, gradient);
        done += rows->count;
    } while (done < count);
}

static void sum_rows(const mbopt_cpu_team *team, tile *rows, row_queue *queue, int64_t count,
                     float *gradient)
{
    if (count <= MBOPT_SHORT_SUM_ROWS) {
        sum_few_rows(team, rows, queue, (int)count, gradient);
        return;
    }
    const int64_t size = rows->model->problem.outputs * rows->model->width;
    double *long_sum = rows->scratch->long_sum;
    memset(long_sum, 0, size * sizeof *long_sum);
    for (int64_t done = 0; done < count; done += MBOPT_SHORT_SUM_ROWS) {
        sum_few_rows(team, rows, queue, (int)mbopt_min(MBOPT_SHORT_SUM_ROWS, count - done),
                     gradient);
        for (int64_t j = 0; j < size; j++)
            long_sum[j] += gradient[j];
    }
    for (int64_t j = 0; j < size; j++)
        gradient[j] = (float)long_sum[j];
}

static void update_range(const mbopt_cpu_model *model, const mbopt_rule *rule, mbopt_step step,
                         int64_t begin, int64_t end, const float *sums)
{
    const int64_t width = model->width;
    for (int k = begin ? (int)(begin / width) : 0; k * width < end; k++) {
        const stretch part = {k, mbopt_max(begin - k * width, 0), mbopt_min(end - k * width, width),
                              sums + k * width};
        update(model, rule, step, part);
    }
}

/* Waits for the others' gradients, without leaving the memory idle meanwhile. */
static void meet_over_gradients(const mbopt_cpu_team *team, const tile *rows,
                                const row_queue *queue, int turn)
{
    enum { BYTES_PER_WAIT = 12 << 10, SMALL_GRADIENT = 2048 };
    const mbopt_rows *source = &rows->model->problem.rows;
    const int64_t row_bytes = mbopt_row_bytes(source);
    mbopt_arrive(team->arrivals, team->member);
    const mbopt_row_id *later = queue_peek(queue) + rows->prefetch.lookahead;
    for (int i = 0; rows->prefetch.spread && i < MAX_BURST && i * row_bytes < BYTES_PER_WAIT; i++)
        ask_for_lines(mbopt_row_start(source, later[i]), mbopt_min(row_bytes, BYTES_PER_WAIT));
    mbopt_await(team->arrivals, team->size, team->member);

    /* The others have finished with the other buffer, so its lines can start to come back. */
    const int64_t size = rows->model->problem.outputs * rows->model->width;
    for (int64_t j = 0; size <= SMALL_GRADIENT && j < size; j += CACHE_LINE / sizeof(float))
        __builtin_prefetch(team->scratch[team->member].posted[1 - turn] + j, 1);
}

/* Returns the sums of every rank, which the first member fetches: only its thread may call MPI. */
static const float *sum_over_ranks(const mbopt_cpu_model *model, const mbopt_cpu_team *team,
                                   int turn)
{
    const mbopt_ranks *ranks = model->problem.ranks;
    const int64_t size = model->problem.outputs * model->width;
    float *sums = team->scratch->gradient;
    if (team->member == 0 && team->size > 1)
        sum_posted(team, turn, 0, size, sums);
    if (team->member == 0)
        ranks->wire->reduce(ranks->link, MBOPT_ADD_FLOATS, sums, size);
    mbopt_meet(team->arrivals, team->size, team->member);
    return sums;
}

static void batch_steps(const mbopt_cpu_model *model, const mbopt_method *method,
                        const mbopt_cpu_team *team, int64_t first, int64_t count)
{
    const mbopt_cpu_scratch *scratch = &team->scratch[team->member];
    const int row_shares = team->sharing == MBOPT_SHARE_COLUMNS ? 1 : team->size;
    const int weight_shares = team->sharing == MBOPT_SHARE_ROWS ? team->size : 1;
    const int row_share = team->member % row_shares, weight_share = team->member % weight_shares;
    const int64_t vectors = model->problem.outputs * model->width / LANES;
    const int64_t begin = vectors * weight_share / weight_shares * LANES;
    const int64_t end = vectors * (weight_share + 1) / weight_shares * LANES;
    tile rows = start_products(model, scratch, 2);
    row_queue queue = queue_start(&method->sampler, row_share, row_shares, first);
    for (int64_t number = first; number < first + count; number++) {
        const mbopt_batch batch = mbopt_batch_at(&method->sampler, number);
        const mbopt_step step = mbopt_step_at(&method->timetable, number, batch.count);
        const int turn = mbopt_next_turn(team->arrivals, team->member);
        sum_rows(team, &rows, &queue,
                 queue_begin_step(&queue, &model->problem, batch, scratch->own_rows),
                 row_shares > 1 ? scratch->posted[turn] : scratch->gradient);
        const float *sums = scratch->gradient;
        if (row_shares > 1)
            meet_over_gradients(team, &rows, &queue, turn);
        if (model->problem.ranks)
            sums = sum_over_ranks(model, team, turn);
        else if (row_shares > 1)
            sum_posted(team, turn, begin, end - begin, scratch->gradient + begin);
        update_range(model, &method->rule, step, begin, end, sums);
        if (weight_shares > 1)
            mbopt_meet(team->arrivals, team->size, team->member);
    }
}

static void take_steps(const mbopt_cpu_model *model, const mbopt_method *method,
                       const mbopt_cpu_team *team, int64_t first, int64_t count)
{
    const unsigned before = flush_subnormals();
    if (method->sampler.batch_size > 1 || model->problem.ranks)
        batch_steps(model, method, team, first, count);
    else
        single_row_steps(model, method, team, first, count);
    restore_subnormals(before);
}
