/* Training steps: each member sums the gradient of its share of the batch, and then updates its
 * share of the weights. Sums run in a fixed order, so a rerun gives the same bits. */
#pragma once

#include "cpu/simd/queue.h"
#include "cpu/simd/slopes.h"

MBOPT_INLINE void update_as(mbopt_optimizer kind, const mbopt_cpu_model *model,
                            const mbopt_rule *shared_rule, mbopt_step step, int output,
                            int64_t begin, int64_t end, const float *restrict sums)
{
    const mbopt_rule rule = *shared_rule;
    const int64_t row = output * model->width;
    float *restrict w = model->weights + row;
    float *restrict v = model->velocity + row, *restrict r = model->squares + row;
    const int64_t features = model->problem.rows.features;
    for (int64_t j = begin; j < end; j += LANES) {
        const int penalised_lanes = (int)(features - j);
#pragma omp simd
        for (int i = 0; i < LANES; i++)
            w[j + i] = mbopt_rule_apply(kind, &rule, &step, i < penalised_lanes, w[j + i],
                                        sums[j + i], &v[j + i], &r[j + i]);
    }
}

/* Steps the weights of one output, from column `begin` up to `end`. */
MBOPT_INLINE void update(const mbopt_cpu_model *model, const mbopt_rule *rule, mbopt_step step,
                         int output, int64_t begin, int64_t end, const float *sums)
{
    switch (rule->kind) {
#define CASE(id, ...)                                                                              \
    case MBOPT_OPTIMIZER_##id:                                                                     \
        update_as(MBOPT_OPTIMIZER_##id, model, rule, step, output, begin, end, sums);              \
        break;
        MBOPT_RULES(CASE)
#undef CASE
    case MBOPT_OPTIMIZER_AUTO:
        break;
    }
}

MBOPT_INLINE float take_row(const mbopt_cpu_model *model, const mbopt_row_id *id, int lookahead,
                            float *packed)
{
    pack_row(model, id[0], id[lookahead], packed);
    __builtin_prefetch(model->problem.targets + id[lookahead]);
    return model->problem.targets[id[0]];
}

/* At batch size 1, an output's gradient is the row itself times a slope, so none is formed. */
static void single_row_steps(const mbopt_cpu_model *model, const mbopt_method *method,
                             const mbopt_cpu_scratch *scratch, int64_t first, int64_t count)
{
    const mbopt_problem *problem = &model->problem;
    const int64_t width = model->width;
    const int lookahead = lookahead_rows(&problem->rows), outputs = problem->outputs;
    float *row = scratch->tile, *scores = scratch->scores;
    row_queue queue = queue_start(&method->sampler, 0, 1, first);
    for (int64_t number = first; number < first + count; number++) {
        mbopt_step step = mbopt_step_at(&method->timetable, number, 1);
        const float target = take_row(model, queue_take(&queue, 1), lookahead, row);
        const bool softmax = mbopt_loss_is_softmax(problem->loss, outputs);
        float total = 0.0f;
        if (softmax) {
            for (int k = 0; k < outputs; k++)
                scores[k] = dot(model->weights + k * width, row, width);
            total = mbopt_softmax_shares(scores, outputs);
        }
        for (int k = 0; k < outputs; k++) {
            step.per_row =
                softmax
                    ? mbopt_softmax_slope(scores[k], total, target, k)
                    : mbopt_loss_slope(problem->loss, dot(model->weights + k * width, row, width),
                                       mbopt_output_target(problem->loss, target, k, outputs),
                                       problem->delta);
            update(model, &method->rule, step, k, 0, width, row);
        }
    }
}

/* Leaves in scratch->gradient the sum over the queue's next `rows` rows. */
static void sum_few_rows(const mbopt_cpu_model *model, const mbopt_cpu_scratch *scratch,
                         row_queue *queue, int rows)
{
    const int lookahead = lookahead_rows(&model->problem.rows);
    float targets[MBOPT_MAX_TILE_ROWS] = {0};
    int done = 0;
    do { /* an empty share takes one empty tile, which clears the gradient */
        const int count = (int)mbopt_min(model->tile_rows, rows - done);
        const mbopt_row_id *ids = queue_take(queue, count);
        for (int i = 0; i < count; i++)
            targets[i] = take_row(model, ids + i, lookahead, scratch->tile + i * model->width);
        score_tile(model, scratch, count);
        slopes_tile(&model->problem, targets, count, scratch->scores);
        gradient_tile(model, scratch, count, done > 0);
        done += count;
    } while (done < rows);
}

static void sum_rows(const mbopt_cpu_model *model, const mbopt_cpu_scratch *scratch,
                     row_queue *queue, int64_t rows)
{
    if (rows <= MBOPT_SHORT_SUM_ROWS) {
        sum_few_rows(model, scratch, queue, (int)rows);
        return;
    }
    const int64_t size = model->problem.outputs * model->width;
    memset(scratch->long_sum, 0, size * sizeof *scratch->long_sum);
    for (int64_t done = 0; done < rows; done += MBOPT_SHORT_SUM_ROWS) {
        sum_few_rows(model, scratch, queue, (int)mbopt_min(MBOPT_SHORT_SUM_ROWS, rows - done));
        for (int64_t j = 0; j < size; j++)
            scratch->long_sum[j] += scratch->gradient[j];
    }
    for (int64_t j = 0; j < size; j++)
        scratch->gradient[j] = (float)scratch->long_sum[j];
}

/* Adds the other members' gradients to this one's, over its share of the weights, and steps. */
static void update_share(const mbopt_cpu_model *model, const mbopt_rule *rule, mbopt_step step,
                         const mbopt_cpu_team *team, int member)
{
    const int64_t width = model->width, vectors = model->problem.outputs * width / LANES;
    const int64_t begin = vectors * member / team->size * LANES;
    const int64_t end = vectors * (member + 1) / team->size * LANES;
    float *sums = team->scratch[member].gradient;
    for (int other = 0; other < team->size; other++) {
        const float *theirs = team->scratch[other].gradient;
        for (int64_t j = begin; other != member && j < end; j += LANES)
            VEC(sums + j) += VEC(theirs + j);
    }
    for (int64_t k = begin / width; k * width < end; k++)
        update(model, rule, step, (int)k, mbopt_max(begin - k * width, 0),
               mbopt_min(end - k * width, width), sums + k * width);
}

static void batch_steps(const mbopt_cpu_model *model, const mbopt_method *method,
                        mbopt_cpu_team *team, int member, int64_t first, int64_t count)
{
    row_queue queue = queue_start(&method->sampler, member, team->size, first);
    int64_t barriers_passed = 0;
    for (int64_t number = first; number < first + count; number++) {
        const mbopt_batch batch = mbopt_batch_at(&method->sampler, number);
        const mbopt_step step = mbopt_step_at(&method->timetable, number, batch.count);
        sum_rows(model, &team->scratch[member], &queue, share_of(batch, member, team->size).count);
        mbopt_barrier_wait(&team->barrier, team->size, &barriers_passed);
        update_share(model, &method->rule, step, team, member);
        mbopt_barrier_wait(&team->barrier, team->size, &barriers_passed);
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
