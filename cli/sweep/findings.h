/* A sweep's result, and the conclusions that every form of output draws from it. */
#pragma once

#include "arguments.h"
#include "sweep/phrase.h"

typedef struct {
    const command_arguments *arguments;
    const mbopt_sweep_result *result;
    int64_t rows, features;
    int64_t validation_rows; /* 0 without validation */
    double load_seconds;
} sweep_findings;

/* The series of one penalty. They share an objective and a target, so they can be compared. */
typedef struct {
    const mbopt_sweep_series *const *series;
    int count;
    /* The one that arrives soonest. If it has no recommendation, none of them has. */
    const mbopt_sweep_series *leader;
} contest;

/* Start from zero. Returns false after the last. */
bool next_contest(const mbopt_sweep_result *result, contest *current);

bool has_several_penalties(const mbopt_sweep_result *result);
int64_t count_diverged(const mbopt_sweep_result *result);

/* False for NaN and MBOPT_NEVER. */
bool is_known(double figure);

bool is_auto(const mbopt_sweep_series *series);

/* Whether the median run at the best rate reached the target. */
bool batch_arrived(const mbopt_sweep_batch *batch);

/* The run that went on longest without diverging, or NULL. */
const mbopt_sweep_run *longest_run(const mbopt_sweep_rate *rate);

/* The first point of the noise curve that is at or below the target, or -1. */
int noise_point_at_target(const mbopt_sweep_series *series);

/* "adam", or "adam, replace sampling" unless all of the contest shuffles. */
phrase series_name(const contest *rivals, const mbopt_sweep_series *series);

/* "256", or "32,561 (full)". */
phrase batch_name(const mbopt_sweep_batch *batch);

/* Each of these gives its figures, or the reason why there are none. */
phrase describe_answer(const contest *rivals);
phrase describe_arrival(const mbopt_sweep_series *series);
phrase describe_critical_batch(const mbopt_sweep_series *series);
phrase describe_noise(const mbopt_sweep_series *series);
phrase describe_runs(const mbopt_sweep_result *result);
