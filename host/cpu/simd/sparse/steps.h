/* Training steps on sparse rows. Sums run in a fixed order, so a rerun gives the same bits. */
#pragma once

#include "cpu/simd/anchors.h"
#include "cpu/simd/queue.h"
#include "cpu/simd/sparse/exchange.h"
#include "cpu/simd/sparse/single.h"
#include "cpu/simd/sparse/update.h"

/* Each copy of the loop is compiled for its `lanes`. */
typedef struct {
    int lanes;
    mbopt_upkeep upkeep;
    int pitch, extra_count;
    bool alone;
} variant;

MBOPT_INLINE bool borrows(variant kind)
{
    return kind.upkeep == MBOPT_UPKEEP_DRIFT || kind.upkeep == MBOPT_UPKEEP_LAZY;
}

/* Replaces a member's part of a tile's scores and overlaps by the whole. All get the same bits. */
static void join_lines(const mbopt_sparse_team *team, int64_t size, float *lines, int overlap_count)
{
    const mbopt_sparse_scratch *own = &team->scratch[team->member];
    const int turn = mbopt_next_turn(team->arrivals, team->member);
    memcpy(own->posted[turn], lines, size * sizeof *lines);
    memcpy(own->posted[turn] + size, own->overlaps, overlap_count * sizeof *lines);
    mbopt_meet(team->arrivals, team->size, team->member);
    for (int member = 0; member < team->size; member++) {
        const float *theirs = team->scratch[member].posted[turn];
        for (int64_t i = 0; i < size; i++)
            lines[i] = member ? lines[i] + theirs[i] : theirs[i];
        for (int i = 0; i < overlap_count; i++)
            own->overlaps[i] = member ? own->overlaps[i] + theirs[size + i] : theirs[size + i];
    }
}

/* Turns the products of a tile's rows with their lines into slopes. */
MBOPT_INLINE void find_slopes(variant kind, const mbopt_sparse_model *model,
                              const mbopt_sparse_scratch *scratch, const mbopt_row_id *ids,
                              int count, float *lines)
{
    const mbopt_problem *problem = &model->shape.problem;
    const int pitch = kind.pitch;
    for (int i = 0; kind.upkeep == MBOPT_UPKEEP_SCALED && i < count; i++)
        for (int k = 0; k < pitch; k++)
            lines[i * pitch + k] *= (float)scratch->scales[k];
    for (int extra = 0; extra < kind.extra_count; extra++)
        for (int i = 0; i < count; i++) {
            const float x = mbopt_extra_in_score(extra, problem->intercept, scratch->overlaps[i]);
            for (int k = 0; k < pitch; k++)
                lines[i * pitch + k] += x * scratch->extras.weights[extra * pitch + k];
        }

    if (count == 1) {
        const float *row_weight = problem->row_weights ? problem->row_weights + ids[0] : NULL;
        row_slopes(&model->shape, kind.lanes == 1 ? 1 : problem->outputs, problem->targets[ids[0]],
                   row_weight, lines);
        for (int k = problem->outputs; k < pitch; k++)
            lines[k] = 0.0f;
        subtract_anchors(&model->shape, ids, 1, 1, lines);
    } else {
        float targets[MBOPT_MAX_TILE_ROWS] = {0}, room[MBOPT_MAX_TILE_ROWS];
        for (int i = 0; i < count; i++)
            targets[i] = problem->targets[ids[i]];
        lines_to_scores(model, count, lines, scratch->scores);
        slopes_tile(&model->shape, targets, gather_row_weights(problem, ids, count, room), count,
                    scratch->scores);
        subtract_anchors(&model->shape, ids, count, SCORE_STRIDE, scratch->scores);
        scores_to_lines(model, count, scratch->scores, lines);
    }

    for (int extra = 0; extra < kind.extra_count; extra++)
        for (int i = 0; i < count; i++) {
            const float x = mbopt_extra_in_gradient(extra, problem->intercept, scratch->overlaps[i],
                                                    (float)problem->offset_squares);
            for (int k = 0; k < pitch; k++)
                scratch->extra_sums[extra * pitch + k] += x * lines[i * pitch + k];
        }
}

__attribute__((noinline)) static void find_slopes_of_many(variant kind,
                                                          const mbopt_sparse_model *model,
                                                          const mbopt_sparse_scratch *scratch,
                                                          const mbopt_row_id *ids, int count,
                                                          float *lines)
{
    find_slopes(kind, model, scratch, ids, count, lines);
}

/* Leaves the rows in `spans`, and their slopes in `lines`. */
MBOPT_INLINE void take_tile(variant kind, const mbopt_sparse_team *team, loan *own,
                            const mbopt_row_id *ids, int count, mbopt_span *spans, float *lines)
{
    const mbopt_sparse_model *model = own->model;
    const mbopt_sparse_scratch *scratch = own->scratch;
    const float *weights = borrows(kind) ? scratch->borrowed.weights : model->all.weights;
    int32_t *slots = scratch->slots;
    for (int i = 0; i < count; i++) {
        ask_for_later_rows(&model->shape.problem, ids + i);
        mbopt_span row = whole_row(&model->shape.problem.rows, ids[i]);
        if (!kind.alone)
            row = own_part(team, row);
        if (kind.extra_count > 1)
            scratch->overlaps[i] = sparse_dot(model->has_brief_rows, row, model->offsets);
        if (borrows(kind)) {
            row = borrow_row(kind.lanes, kind.pitch, kind.upkeep == MBOPT_UPKEEP_DRIFT, own, row,
                             slots);
            slots += row.count;
        }
        score_span(kind.lanes, model->has_brief_rows, kind.pitch, row, weights,
                   lines + i * kind.pitch);
        spans[i] = row;
    }
    if (!kind.alone)
        join_lines(team, (int64_t)count * kind.pitch, lines, kind.extra_count > 1 ? count : 0);
    if (kind.lanes == 1)
        find_slopes(kind, model, scratch, ids, count, lines);
    else
        find_slopes_of_many(kind, model, scratch, ids, count, lines);
}

/* Once the whole batch has its slopes, they go straight into the weights. */
MBOPT_INLINE void scaled_step(variant kind, const mbopt_sparse_team *team, loan *own,
                              row_queue *queue, int64_t rows, const mbopt_step *step)
{
    const mbopt_sparse_model *model = own->model;
    const mbopt_sparse_scratch *scratch = own->scratch;
    const int pitch = kind.pitch;
    for (int64_t done = 0; done < rows; done += MBOPT_MAX_TILE_ROWS) {
        const int count = (int)mbopt_min(MBOPT_MAX_TILE_ROWS, rows - done);
        take_tile(kind, team, own, queue_take(queue, count), count, scratch->spans + done,
                  scratch->lines + done * pitch);
    }
    double *scales = scratch->scales;
    int unsafe = 0;
    for (int k = 0; k < pitch; k++) {
        scales[k] = mbopt_scale_after(scales[k],
                                      (mbopt_tuning){model->rates[k], model->penalties[k]}, step);
        unsafe |= !mbopt_scale_is_safe(scales[k]);
    }
    if (unsafe)
        fold_scales(model, team, scales);
    float *factors = scratch->scores;
    for (int k = 0; k < pitch; k++)
        factors[k] = -model->rates[k] * step->rate_factor * step->per_row / (float)scales[k];
    for (int64_t i = 0; i < rows; i++) {
        float *line = scratch->lines + i * pitch;
        for (int k = 0; k < pitch; k++)
            line[k] *= factors[k];
        spread_span(kind.lanes, model->has_brief_rows, pitch, scratch->spans[i], line,
                    model->all.weights);
    }
}

/* With every weight stepped, the lift is 0 and the offsets' score is worked out anew. */
static void heed_offsets(const mbopt_sparse_model *model, const mbopt_sparse_team *team,
                         line_range range)
{
    const mbopt_sparse_scratch *scratch = &team->scratch[team->member];
    const int pitch = model->pitch;
    float *score = scratch->extras.weights + MBOPT_OFFSET_SCORE * pitch;
    for (int k = 0; k < pitch; k++) {
        double sum = 0.0;
#pragma omp simd reduction(+ : sum)
        for (int64_t j = range.first; j < range.end; j++)
            sum += (double)model->offsets[j] * model->all.weights[j * pitch + k];
        score[k] = (float)sum;
        scratch->extras.weights[MBOPT_LIFT * pitch + k] = 0.0f;
    }
    if (team->size > 1)
        join_lines(team, pitch, score, 0);
}

static void add_offsets_to_sums(const mbopt_sparse_model *model, const double *slope_sums,
                                line_range range)
{
    const int pitch = model->pitch;
    for (int64_t j = range.first; j < range.end; j++)
        for (int k = 0; k < pitch; k++)
            range.sums[j * pitch + k] -= model->offsets[j] * (float)slope_sums[k];
}

/* Sums the batch's gradient, line by line, and then applies the rule. */
MBOPT_INLINE void summed_step(variant kind, const mbopt_sparse_team *team, loan *own,
                              const mbopt_rule *rule, row_queue *queue, int64_t rows,
                              const mbopt_step *step)
{
    const mbopt_sparse_model *model = own->model;
    const mbopt_sparse_scratch *scratch = own->scratch;
    const int pitch = kind.pitch;
    line_range range = {model->all, model->sums, team->first_feature, team->end_feature, NULL};
    double *long_sums = borrows(kind) ? scratch->long_sums : model->long_sums;
    if (borrows(kind))
        range = (line_range){scratch->borrowed, scratch->sums, 0, 0,
                             kind.upkeep == MBOPT_UPKEEP_LAZY ? scratch->marks : NULL};
    for (int64_t done = 0; done < rows;) {
        const int count = (int)mbopt_min(MBOPT_MAX_TILE_ROWS, rows - done);
        take_tile(kind, team, own, queue_take(queue, count), count, scratch->spans, scratch->lines);
        for (int i = 0; i < count; i++)
            spread_span(kind.lanes, model->has_brief_rows, pitch, scratch->spans[i],
                        scratch->lines + i * pitch, range.sums);
        range.end = borrows(kind) ? own->count : range.end;
        done += count;
        if (done % model->short_rows == 0 && done < rows)
            carry_sums(range.sums + range.first * pitch, long_sums + range.first * pitch,
                       (range.end - range.first) * pitch);
    }
    for (int64_t i = range.first * pitch; rows > model->short_rows && i < range.end * pitch; i++) {
        range.sums[i] = (float)(range.sums[i] + long_sums[i]);
        long_sums[i] = 0.0;
    }
    if (model->shape.problem.ranks)
        exchange_sums(own);
    range.end = borrows(kind) ? own->count : range.end;
    if (!borrows(kind) && model->offsets)
        add_offsets_to_sums(model, scratch->extra_sums + MBOPT_INTERCEPT * pitch, range);
    update_lines(model, rule, *step, range);
    if (borrows(kind))
        give_back(kind.lanes, pitch, kind.upkeep == MBOPT_UPKEEP_DRIFT, own);
}

MBOPT_INLINE void steps_as(variant kind, const mbopt_sparse_model *model,
                           const mbopt_method *method, const mbopt_sparse_team *team, int64_t first,
                           int64_t count)
{
    const mbopt_rule *rule = &method->rule;
    const int last = (1 << model->levels) - 1;
    const line_range range = {.first = team->first_feature, .end = team->end_feature};
    const bool reckons_offsets = kind.upkeep == MBOPT_UPKEEP_EVERY && model->offsets;
    loan own = {model, &team->scratch[team->member], mbopt_rule_has_velocity(rule->kind),
                .has_squares = mbopt_rule_has_squares(rule->kind)};
    row_queue queue = queue_start(&method->sampler, 0, 1, first);
    for (int64_t number = first; number < first + count; number++) {
        const mbopt_batch batch = mbopt_batch_at(&method->sampler, number);
        const mbopt_step step = mbopt_step_at(&method->timetable, number, batch.count);
        const int64_t rows =
            queue_begin_step(&queue, &model->shape.problem, batch, own.scratch->own_rows);
        own.now = (int)(number & last);
        if (kind.upkeep == MBOPT_UPKEEP_DRIFT && own.scratch->window != number >> model->levels)
            enter_window(model, method, own.scratch, number >> model->levels);
        if (reckons_offsets)
            heed_offsets(model, team, range);
        if (kind.upkeep == MBOPT_UPKEEP_SCALED)
            scaled_step(kind, team, &own, &queue, rows, &step);
        else
            summed_step(kind, team, &own, rule, &queue, rows, &step);
        update_extras(kind.upkeep == MBOPT_UPKEEP_SCALED ? MBOPT_OPTIMIZER_SGD : rule->kind,
                      kind.pitch, kind.extra_count, model, rule, &step, own.scratch);
        if (kind.upkeep == MBOPT_UPKEEP_DRIFT && own.now == last)
            leave_window(kind.lanes, kind.pitch, &own, rule, team);
    }
}

MBOPT_INLINE void steps_with_lanes(int lanes, const mbopt_sparse_model *model,
                                   const mbopt_method *method, const mbopt_sparse_team *team,
                                   int64_t first, int64_t count)
{
    const variant kind = {lanes, model->upkeep, lanes == 1 ? 1 : model->pitch, model->extra_count,
                          team->size == 1};
    steps_as(kind, model, method, team, first, count);
}

static void take_sparse_steps(const mbopt_sparse_model *model, const mbopt_method *method,
                              const mbopt_sparse_team *team, int64_t first, int64_t count)
{
    const unsigned before = flush_subnormals();
    if (count == 0)
        enter_window(model, method, team->scratch, first >> model->levels);
    else if (has_single_steps(model, method, team))
        take_single_steps(model, method, team, first, count);
    else if (model->lanes == 1)
        steps_with_lanes(1, model, method, team, first, count);
#if LANES > 4
    else if (model->lanes == LANES)
        steps_with_lanes(LANES, model, method, team, first, count);
#endif
    else
        steps_with_lanes(4, model, method, team, first, count);
    restore_subnormals(before);
}
