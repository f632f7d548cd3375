/* Steps at batch size 1. An output's gradient is the row itself times a slope, so none is formed.
 * One sweep of an output's weights takes a row's step and scores the next row with the result. */
#pragma once

#include "cpu/simd/posts.h"
#include "cpu/simd/queue.h"
#include "cpu/simd/update.h"

/* Both are scaled. The first output's sweep fills `next`, which for a lone output is `taken`. */
typedef struct {
    float *taken, *next;
    const char *source, *coming;
    pace asking;
} row_pair;

/* Returns the next row's score. With MBOPT_OPTIMIZER_AUTO it only scores, to the same bits. */
MBOPT_INLINE float sweep_as(mbopt_optimizer kind, bool shrinks, bool packs,
                            const mbopt_cpu_model *model, const mbopt_rule *rule, mbopt_step step,
                            int output, row_pair rows)
{
    const output_step own = output_step_of(shrinks, model, rule, step, output);
    const mbopt_element element = model->problem.rows.element;
    const float *shift = model->shift, *scale = model->scale;
    const int64_t last = model->width - LANES, shift_mask = model->shift_mask;
    vec sum = {0}, other_sum = {0};
    for (int64_t j = 0, turn = output * model->width / LANES; j < last; j += LANES, turn++) {
        ask(rows.coming, rows.asking, turn);
        const vec x = packs ? scaled_vector(element, rows.source, j, VEC(shift + (j & shift_mask)),
                                            VEC(scale + j))
                            : VEC(rows.next + j);
        if (kind != MBOPT_OPTIMIZER_AUTO)
            step_vector(kind, &own, j, LANES, rows.taken);
        add_in_turn(&sum, &other_sum, VEC(own.weights + j), x);
        if (packs)
            VEC(rows.next + j) = x;
    }
    const row_end end = row_end_of(model);
    const vec x =
        packs ? last_vector(element, &end, rows.source, rows.coming) : VEC(rows.next + last);
    if (kind != MBOPT_OPTIMIZER_AUTO)
        step_vector(kind, &own, last, (int)(own.features - last), rows.taken);
    sum += other_sum + VEC(own.weights + last) * x;
    if (packs)
        VEC(rows.next + last) = x;
    return sum_lanes(sum);
}

/* Replaces each output's slope by its next score. */
MBOPT_INLINE void sweep_outputs(mbopt_optimizer kind, bool shrinks, int outputs,
                                const mbopt_cpu_model *model, const mbopt_rule *rule,
                                mbopt_step step, row_pair rows, float *scores)
{
    step.per_row = scores[0];
    scores[0] = sweep_as(kind, shrinks, true, model, rule, step, 0, rows);
    for (int n = 1; n < outputs; n++) {
        /* Every other row goes backwards, and so starts with weights that are still in the cache.
         */
        const int k = rows.next > rows.taken ? outputs - n : n;
        step.per_row = scores[k];
        scores[k] = sweep_as(kind, shrinks, false, model, rule, step, k, rows);
    }
}

/* A `plain` run has no row weights, anchors or l1. */
MBOPT_INLINE void single_row_steps_as(int outputs, bool plain, const mbopt_cpu_model *model,
                                      const mbopt_method *method, const mbopt_cpu_team *team,
                                      int64_t first, int64_t count)
{
    const mbopt_cpu_scratch *scratch = &team->scratch[team->member];
    const mbopt_rule own_rule = mbopt_rule_that(!plain, method->rule), *rule = &own_rule;
    const float *row_weights = plain ? NULL : model->problem.row_weights;
    float target, lone_score, *scores = outputs == 1 ? &lone_score : scratch->scores;
    tile row = tile_start(model, scratch, plan_prefetch(model, 1, false));
    row_queue queue = queue_start(&method->sampler, 0, 1, first);
    mbopt_row_id id = *take_rows(&row, &queue, 1, &target);
    row_pair rows = {row.packed + (outputs > 1) * model->width,
                     row.packed,
                     row.source[0],
                     row.coming[0],
                     {0, row.prefetch.pack.step / outputs}};
    sweep_outputs(MBOPT_OPTIMIZER_AUTO, false, outputs, model, rule, (mbopt_step){0}, rows, scores);
    for (int64_t number = first; number < first + count; number++) {
        const mbopt_step step = mbopt_step_at(&method->timetable, number, 1);
        if (team->size > 1) { /* through memory, which a lone score otherwise avoids */
            scratch->scores[0] = scores[0];
            join_scores(team, 1, 0, outputs, scratch->scores);
            scores[0] = scratch->scores[0];
        }
        row_slopes(model, outputs, target, row_weights ? row_weights + id : NULL, scores);
        if (!plain)
            subtract_anchors(model, &id, 1, 1, scores);

        const mbopt_row_id *next = take_rows(&row, &queue, 1, &target);
        if (!plain)
            ask_for_weights_and_anchors(&row, next);
        id = *next;
        rows = (row_pair){rows.next, rows.taken, row.source[0], row.coming[0], rows.asking};
        switch (rule->kind) {
#define AS(kind, shrinks) sweep_outputs(kind, shrinks, outputs, model, rule, step, rows, scores)
            MBOPT_RULES(RULE_CASE)
#undef AS
        case MBOPT_OPTIMIZER_AUTO:
            break;
        }
    }
}

static void single_row_steps(const mbopt_cpu_model *model, const mbopt_method *method,
                             const mbopt_cpu_team *team, int64_t first, int64_t count)
{
    const bool plain = !model->problem.row_weights && !model->anchors && method->rule.l1 == 0.0f;
    if (model->problem.outputs == 1 && plain) /* a chain of latencies, which loops would lengthen */
        single_row_steps_as(1, true, model, method, team, first, count);
    else
        single_row_steps_as(model->problem.outputs, false, model, method, team, first, count);
}
