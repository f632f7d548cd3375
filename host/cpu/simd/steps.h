/* Training steps. Sums run in a fixed order, so a rerun gives the same bits. */
#pragma once

#include "cpu/simd/queue.h"
#include "cpu/simd/slopes.h"
#include "cpu/simd/update.h"

/* Packs the queue's next `count` rows, and fetches their targets. */
MBOPT_INLINE void take_rows(tile *rows, row_queue *queue, int count, float *targets)
{
    const float *all_targets = rows->model->problem.targets;
    const mbopt_row_id *ids = queue_take(queue, count), *coming = ids + rows->prefetch.lookahead;
    rows->count = count;
    for (int i = 0; i < count; i++) {
        pack_row(rows, i, ids[i], coming[i]);
        __builtin_prefetch(all_targets + coming[i]);
        targets[i] = all_targets[ids[i]];
    }
}

/* At batch size 1, an output's gradient is the row itself times a slope, so none is formed. */
static void single_row_steps(const mbopt_cpu_model *model, const mbopt_method *method,
                             const mbopt_cpu_scratch *scratch, int64_t first, int64_t count)
{
    const mbopt_problem *problem = &model->problem;
    const int64_t width = model->width;
    const int outputs = problem->outputs;
    const bool softmax = mbopt_loss_is_softmax(problem->loss, outputs);
    float *shares = scratch->scores;
    tile row = tile_start(model, scratch, plan_prefetch(model, 1, outputs));
    row_queue queue = queue_start(&method->sampler, 0, 1, first);
    for (int64_t number = first; number < first + count; number++) {
        mbopt_step step = mbopt_step_at(&method->timetable, number, 1);
        float target, total = 0.0f;
        take_rows(&row, &queue, 1, &target);
        if (softmax) {
            for (int k = 0; k < outputs; k++)
                shares[k] = dot(&row, 0, model->weights + k * width, k);
            total = mbopt_softmax_shares(shares, outputs);
        }
        for (int k = 0; k < outputs; k++) {
            const float y = mbopt_output_target(problem->loss, target, k, outputs);
            step.per_row = softmax ? mbopt_softmax_slope(shares[k], total, target, k)
                                   : mbopt_loss_slope(problem->loss,
                                                      dot(&row, 0, model->weights + k * width, k),
                                                      y, problem->delta);
            update(model, &method->rule, step, (stretch){k, 0, width, scratch->tile}, &row);
        }
    }
}

/* Sums the gradient of the queue's next `count` rows, in float32. */
static void sum_few_rows(tile *rows, row_queue *queue, int count, float *gradient)
{
    float targets[MBOPT_MAX_TILE_ROWS] = {0};
    int done = 0;
    do { /* an empty share takes one empty tile, which clears the gradient */
        take_rows(rows, queue, (int)mbopt_min(rows->model->tile_rows, count - done), targets);
        score_tile(rows);
        slopes_tile(&rows->model->problem, targets, rows->count, rows->scratch->scores);
        gradient_tile(rows, done > 0, gradient);
        done += rows->count;
    } while (done < count);
}

static void sum_rows(tile *rows, row_queue *queue, int64_t count, float *gradient)
{
    if (count <= MBOPT_SHORT_SUM_ROWS) {
        sum_few_rows(rows, queue, (int)count, gradient);
        return;
    }
    const int64_t size = rows->model->problem.outputs * rows->model->width;
    double *long_sum = rows->scratch->long_sum;
    memset(long_sum, 0, size * sizeof *long_sum);
    for (int64_t done = 0; done < count; done += MBOPT_SHORT_SUM_ROWS) {
        sum_few_rows(rows, queue, (int)mbopt_min(MBOPT_SHORT_SUM_ROWS, count - done), gradient);
        for (int64_t j = 0; j < size; j++)
            long_sum[j] += gradient[j];
    }
    for (int64_t j = 0; j < size; j++)
        gradient[j] = (float)long_sum[j];
}

/* Adds up weights `begin` to `end` of the gradients that the members posted, into `sums`. */
MBOPT_INLINE void sum_members(const mbopt_cpu_team *team, int turn, int64_t begin, int64_t end,
                              float *sums)
{
    for (int member = 0; member < team->size; member++) {
        const float *theirs = team->scratch[member].posted[turn];
        for (int64_t j = begin; j < end; j += LANES) {
            vec sum = VEC(theirs + j);
            if (member > 0)
                sum += VEC(sums + j);
            VEC(sums + j) = sum;
        }
    }
}

static void update_range(const mbopt_cpu_model *model, const mbopt_rule *rule, mbopt_step step,
                         int64_t begin, int64_t end, const float *sums)
{
    const int64_t width = model->width;
    for (int k = begin ? (int)(begin / width) : 0; k * width < end; k++) {
        const stretch part = {k, mbopt_max(begin - k * width, 0), mbopt_min(end - k * width, width),
                              sums + k * width};
        update(model, rule, step, part, NULL);
    }
}

/* Each member sums the gradient of its share of the batch and posts it. Then either each steps a
 * share of the weights, and they meet again; or each steps the whole of a copy of its own. */
static void batch_steps(const mbopt_cpu_model *model, const mbopt_method *method,
                        mbopt_cpu_team *team, int member, int64_t first, int64_t count)
{
    const mbopt_cpu_scratch *scratch = &team->scratch[member];
    const int sharers = team->has_copies ? 1 : team->size, sharer = member % sharers;
    const int64_t vectors = model->problem.outputs * model->width / LANES;
    const int64_t begin = vectors * sharer / sharers * LANES,
                  end = vectors * (sharer + 1) / sharers * LANES;
    tile rows =
        tile_start(model, scratch, plan_prefetch(model, model->tile_rows, sweeps_of(model)));
    row_queue queue = queue_start(&method->sampler, member, team->size, first);
    for (int64_t number = first; number < first + count; number++) {
        const mbopt_batch batch = mbopt_batch_at(&method->sampler, number);
        const mbopt_step step = mbopt_step_at(&method->timetable, number, batch.count);
        const int turn = (int)(number % 2);
        sum_rows(&rows, &queue, share_of(batch, member, team->size).count,
                 team->size > 1 ? scratch->posted[turn] : scratch->gradient);
        if (team->size > 1) {
            mbopt_meet(team->arrivals, team->size, member);
            sum_members(team, turn, begin, end, scratch->gradient);
        }
        update_range(model, &method->rule, step, begin, end, scratch->gradient);
        if (sharers > 1)
            mbopt_meet(team->arrivals, team->size, member);
    }
}

static void take_steps(const mbopt_cpu_model *model, const mbopt_method *method,
                       mbopt_cpu_team *team, int member, int64_t first, int64_t count)
{
    const unsigned before = flush_subnormals();
    if (method->sampler.batch_size == 1)
        single_row_steps(model, method, team->scratch, first, count);
    else
        batch_steps(model, method, team, member, first, count);
    restore_subnormals(before);
}
