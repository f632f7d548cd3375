/* Drifting and lazy steps copy the lines that a batch touches into adjacent slots, so that the
 * rule runs on whole vectors, and then put them back. */
#pragma once

#include "cpu/simd/sparse/products.h"

typedef struct {
    const mbopt_sparse_model *model;
    mbopt_sparse_scratch *scratch;
    bool has_velocity, has_squares;
    int32_t count; /* of slots in use */
    int now;       /* the step of the drift's window */
} loan;

MBOPT_INLINE void copy_line(int lanes, int pitch, float *to, const float *from)
{
    for (int k = 0; k < pitch; k += lanes)
        memcpy(to + k, from + k, lanes * sizeof *to);
}

MBOPT_INLINE void copy_state(int lanes, int pitch, const loan *own, mbopt_lines to, int64_t to_line,
                             mbopt_lines from, int64_t from_line)
{
    const int64_t i = to_line * to.stride, j = from_line * from.stride;
    copy_line(lanes, pitch, to.weights + i, from.weights + j);
    if (lanes == 1 || own->has_velocity)
        copy_line(lanes, pitch, to.velocity + i, from.velocity + j);
    if (lanes == 1 || own->has_squares)
        copy_line(lanes, pitch, to.squares + i, from.squares + j);
}

/* With the strides as constants, where they are. */
MBOPT_INLINE mbopt_lines home_lines(int lanes, const mbopt_sparse_model *model)
{
    float *records = model->all.weights;
    return lanes == 1 ? (mbopt_lines){records, records + 1, records + 2, MBOPT_RECORD_FLOATS}
                      : model->all;
}

MBOPT_INLINE int32_t *mark_of(int lanes, const mbopt_sparse_model *model, int64_t feature)
{
    return &model->marks[feature * (lanes == 1 ? MBOPT_RECORD_FLOATS : 1)].bits;
}

MBOPT_INLINE void drift_line(int lanes, int pitch, const loan *own, mbopt_lines table, int64_t line,
                             int from)
{
    float *restrict w = table.weights + line * table.stride;
    float *restrict s = (own->has_squares ? table.squares : table.velocity) + line * table.stride;
    mbopt_drift first, then;
    mbopt_drift_pair(own->scratch->drifts, own->model->levels, from, own->now, &first, &then);
    for (int k = 0; k < pitch; k += lanes)
#pragma omp simd
        for (int i = k; i < k + lanes; i++)
            w[i] = mbopt_drift_apply(&then, mbopt_drift_apply(&first, w[i], s + i), s + i);
}

/* Each slot depends on the marks before it, so left alone these misses would come one at a time. */
MBOPT_INLINE void ask_for_homes(int lanes, const mbopt_sparse_model *model, mbopt_span row)
{
    enum { LINE_FLOATS = CACHE_LINE / 4, MOST_FLOATS = 8 * LINE_FLOATS };
    const int64_t floats = lanes == 1 ? 0 : mbopt_min(model->all.stride, MOST_FLOATS);
    for (int64_t e = 0; e < row.count; e++) {
        __builtin_prefetch(mark_of(lanes, model, row.columns[e]), 1);
        for (int64_t i = 0; i < floats; i += LINE_FLOATS)
            __builtin_prefetch(model->all.weights + row.columns[e] * model->all.stride + i, 1);
    }
}

/* Returns the row with `slots` in place of its columns. */
MBOPT_INLINE mbopt_span borrow_row(int lanes, int pitch, bool drifts, loan *own, mbopt_span row,
                                   int32_t *restrict slots)
{
    const mbopt_sparse_model model = *own->model;
    int32_t *restrict features = own->scratch->features;
    mbopt_mark *restrict marks = own->scratch->marks;
    int32_t count = own->count;
    ask_for_homes(lanes, &model, row);
    for (int64_t e = 0; e < row.count; e++) { /* no branches: repeats are as likely as not */
        int32_t *mark = mark_of(lanes, &model, row.columns[e]);
        const int32_t seen = *mark, taken = seen >> 31;
        features[count] = row.columns[e];
        marks[count].bits = seen;
        slots[e] = (~seen & taken) | (count & ~taken);
        *mark = ~slots[e];
        count += 1 + taken;
    }
    mbopt_lines borrowed = own->scratch->borrowed;
    borrowed.stride = pitch;
    for (int32_t slot = own->count; slot < count; slot++)
        copy_state(lanes, pitch, own, borrowed, slot, home_lines(lanes, &model), features[slot]);
    for (int32_t slot = own->count; drifts && slot < count; slot++)
        if (marks[slot].bits != own->now)
            drift_line(lanes, pitch, own, borrowed, slot, marks[slot].bits);
    own->count = count;
    return (mbopt_span){slots, row.values, row.count};
}

MBOPT_INLINE void give_back(int lanes, int pitch, bool drifts, loan *own)
{
    const mbopt_sparse_model model = *own->model;
    const int32_t *features = own->scratch->features;
    const mbopt_mark *marks = own->scratch->marks;
    const int32_t count = own->count, next = own->now + 1;
    mbopt_lines borrowed = own->scratch->borrowed;
    borrowed.stride = pitch;
    for (int32_t slot = 0; slot < count; slot++) {
        const int32_t feature = features[slot];
        copy_state(lanes, pitch, own, home_lines(lanes, &model), feature, borrowed, slot);
        *mark_of(lanes, &model, feature) = drifts ? next : marks[slot].bits;
    }
    own->count = 0;
}

/* At a constant rate every window has the same table. */
static void enter_window(const mbopt_sparse_model *model, const mbopt_method *method,
                         mbopt_sparse_scratch *scratch, int64_t window)
{
    const int levels = model->levels, length = 1 << levels;
    bool same = scratch->window >= 0;
    for (int i = 0; i < length; i++) {
        const float factor = mbopt_step_at(&method->timetable, window * length + i, 1).rate_factor;
        same &= factor == scratch->rate_factors[i];
        scratch->rate_factors[i] = factor;
    }
    const mbopt_tuning tuning = {model->rates[0], model->penalties[0]};
    for (int level = 0; !same && level < levels; level++)
        for (int run = 0; run < length >> level; run++)
            mbopt_drift_fill_run(scratch->drifts, levels, level, run, &method->rule, tuning,
                                 scratch->rate_factors);
    scratch->window = window;
}

/* Follows the window's last step, and takes each of a member's features through it. */
MBOPT_INLINE void leave_window(int lanes, int pitch, const loan *own, const mbopt_rule *rule,
                               const mbopt_sparse_team *team)
{
    const mbopt_sparse_model *model = own->model;
    const mbopt_lines home = home_lines(lanes, model);
    const mbopt_drift last = mbopt_drift_round(
        mbopt_drift_of_step(rule, (mbopt_tuning){model->rates[0], model->penalties[0]},
                            own->scratch->rate_factors[own->now]));
    for (int64_t j = team->first_feature; j < team->end_feature; j++) {
        const int32_t reached = *mark_of(lanes, model, j);
        *mark_of(lanes, model, j) = 0;
        if (reached > own->now)
            continue;
        if (reached < own->now)
            drift_line(lanes, pitch, own, home, j, reached);
        float *restrict w = home.weights + j * home.stride;
        float *restrict s = (own->has_squares ? home.squares : home.velocity) + j * home.stride;
        for (int k = 0; k < pitch; k++)
            w[k] = mbopt_drift_apply(&last, w[k], s + k);
    }
}
