/* A stepper's passes over its pieces. */
#pragma once

#include "cpu/simd/vector.h"
#include "math/halves.h"
#include "stepper/job.h"

/* Short, so that 16-bit values are converted, and gradients zeroed, while they are in L1. */
enum { STRIP = 256 };

MBOPT_INLINE const float *gradient_strip(const mbopt_piece *piece, int first, int count,
                                         float room[STRIP])
{
    if (piece->gradient_dtype == MBOPT_DTYPE_F32)
        return (const float *)piece->gradient + first;
    mbopt_widen(piece->gradient_dtype, (const uint16_t *)piece->gradient + first, room, count);
    return room;
}

MBOPT_INLINE double sum_squares(const float *gradient, int count, float scale)
{
    vec lanes = {0};
    int i = 0;
    for (; i + LANES <= count; i += LANES) {
        const vec g = load_floats(gradient + i) * scale;
        lanes += g * g;
    }
    const vec rest = load_few_floats(gradient + i, count - i) * scale;
    double sum = sum_lanes(lanes + rest * rest);
    if (isinf(sum)) { /* perhaps only the squares were too large for float32 */
        sum = 0;
        for (i = 0; i < count; i++)
            sum += (double)(gradient[i] * scale) * (gradient[i] * scale);
    }
    return sum;
}

static void measure_pieces(const mbopt_step_job *job, int64_t first, int64_t end)
{
    const unsigned mode = flush_subnormals();
    float room[STRIP];
    for (int64_t i = first; i < end; i++) {
        const mbopt_piece *piece = &job->pieces[i];
        double sum = 0;
        for (int at = 0; at < piece->count; at += STRIP) {
            const int count = (int)mbopt_min(STRIP, piece->count - at);
            sum += sum_squares(gradient_strip(piece, at, count, room), count, job->control->scale);
        }
        job->square_sums[i] = sum;
    }
    restore_subnormals(mode);
}

MBOPT_INLINE void zero_gradient(const mbopt_piece *piece, int first, int count)
{
    const size_t bytes = mbopt_dtype_bytes(piece->gradient_dtype);
    memset((char *)piece->gradient + first * bytes, 0, count * bytes);
}

MBOPT_INLINE void step_piece_as(mbopt_optimizer kind, bool shrinks, const mbopt_step_job *job,
                                const mbopt_piece *piece)
{
    const mbopt_group_plan *group = &job->groups[piece->group];
    const mbopt_rule rule = mbopt_rule_that(shrinks, group->rule);
    const mbopt_tuning tuning = group->tuning;
    const mbopt_step step = mbopt_group_step(group, job->control);
    float room[STRIP];
    for (int at = 0; at < piece->count; at += STRIP) {
        const int count = (int)mbopt_min(STRIP, piece->count - at);
        const float *g = gradient_strip(piece, at, count, room);
        float *w = piece->weights + at;
        /* State that the rule lacks is never touched, so any address will do. */
        float *v = mbopt_rule_has_velocity(kind) ? piece->velocity + at : w;
        float *r = mbopt_rule_has_squares(kind) ? piece->squares + at : w;
#pragma omp simd
        for (int i = 0; i < count; i++)
            w[i] = mbopt_rule_apply(kind, &rule, tuning, &step, true, w[i], g[i], &v[i], &r[i]);
        if (piece->rounded)
            mbopt_narrow(piece->dtype, w, piece->rounded + at, count);
        if (job->options.zero_gradients)
            zero_gradient(piece, at, count);
    }
}

static void step_pieces(const mbopt_step_job *job, int64_t first, int64_t end)
{
    const unsigned mode = flush_subnormals();
    for (const mbopt_piece *piece = job->pieces + first; piece < job->pieces + end; piece++) {
        if (job->control->skips) {
            if (job->options.zero_gradients)
                zero_gradient(piece, 0, piece->count);
            continue;
        }
        const mbopt_rule *rule = &job->groups[piece->group].rule;
        switch (rule->kind) {
#define CASE(id, ...)                                                                              \
    case MBOPT_OPTIMIZER_##id:                                                                     \
        if (rule->l1 == 0.0f)                                                                      \
            step_piece_as(MBOPT_OPTIMIZER_##id, false, job, piece);                                \
        else                                                                                       \
            step_piece_as(MBOPT_OPTIMIZER_##id, true, job, piece);                                 \
        break;
            MBOPT_RULES(CASE)
#undef CASE
        case MBOPT_OPTIMIZER_AUTO:
            break;
        }
    }
    restore_subnormals(mode);
}
