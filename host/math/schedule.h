/* The rate and Adam's corrections at each step. They depend on the step's number alone. */
#pragma once

#include <math.h>

#include "math/rule.h"

/* X(enum suffix, name) */
#define MBOPT_SCHEDULES(X)                                                                         \
    X(CONSTANT, "constant")                                                                        \
    X(INV_SQRT, "inv-sqrt")                                                                        \
    X(LINEAR, "linear")                                                                            \
    X(COSINE, "cosine")                                                                            \
    X(INV, "inv")                                                                                  \
    X(STEP, "step")                                                                                \
    X(RESTARTS, "restarts")                                                                        \
    X(PLATEAU, "plateau")

MBOPT_INLINE bool mbopt_schedule_has_period(mbopt_schedule kind)
{
    return kind == MBOPT_SCHEDULE_INV || kind == MBOPT_SCHEDULE_STEP ||
           kind == MBOPT_SCHEDULE_RESTARTS;
}

MBOPT_INLINE bool mbopt_schedule_ends_at_zero(mbopt_schedule kind)
{
    return kind == MBOPT_SCHEDULE_LINEAR || kind == MBOPT_SCHEDULE_COSINE ||
           kind == MBOPT_SCHEDULE_PLATEAU;
}

typedef struct {
    mbopt_schedule kind;
    int64_t planned_steps, warmup, decay_steps;
    int64_t earlier_steps; /* of a model that is trained further; what has no planned end goes on */
    double decay_factor;
    double log_beta1, log_beta2; /* -infinity where that average is not debiased */
} mbopt_timetable;

MBOPT_INLINE double mbopt_schedule_factor(const mbopt_timetable *timetable, int64_t step)
{
    const double k = (double)step, planned = (double)timetable->planned_steps;
    const double all = (double)(timetable->earlier_steps + step);
    const int64_t period = timetable->decay_steps;
    switch (timetable->kind) {
    case MBOPT_SCHEDULE_INV_SQRT:
        return 1.0 / sqrt(all + 1.0);
    case MBOPT_SCHEDULE_LINEAR:
        return 1.0 - k / planned;
    case MBOPT_SCHEDULE_PLATEAU:
        return k < 0.75 * planned ? 1.0 : 4.0 * (1.0 - k / planned);
    case MBOPT_SCHEDULE_COSINE:
        return 0.5 * (1.0 + cos(M_PI * k / planned));
    case MBOPT_SCHEDULE_INV:
        return 1.0 / (1.0 + all / (double)period);
    case MBOPT_SCHEDULE_STEP: {
        const int64_t drops = (timetable->earlier_steps + step) / period;
        return pow(timetable->decay_factor, (double)drops);
    }
    case MBOPT_SCHEDULE_RESTARTS: { /* linear rounds that end at 1, 2, 4, ... periods */
        int64_t start = 0, end = period;
        for (; end <= step; end *= 2)
            start = end;
        return (double)(end - step) / (double)(end - start);
    }
    case MBOPT_SCHEDULE_AUTO:
    case MBOPT_SCHEDULE_CONSTANT:
        break;
    }
    return 1.0;
}

/* 1 / (1 - beta^(k+1)). Once that rounds to 1, the exponential is skipped. */
MBOPT_INLINE float mbopt_debias(double log_beta, int64_t step)
{
    const double exponent = log_beta * (double)(step + 1);
    return exponent < -18.0 ? 1.0f : (float)(-1.0 / expm1(exponent));
}

MBOPT_INLINE mbopt_step mbopt_step_at(const mbopt_timetable *timetable, int64_t step, int64_t rows)
{
    double factor = mbopt_schedule_factor(timetable, step);
    step += timetable->earlier_steps;
    if (step < timetable->warmup)
        factor *= (double)(step + 1) / (double)timetable->warmup;
    const mbopt_step result = {(float)factor, mbopt_debias(timetable->log_beta1, step),
                               mbopt_debias(timetable->log_beta2, step), 1.0f / (float)rows};
    return result;
}
