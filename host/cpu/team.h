/* How many threads share a step, and how they divide it. */
#pragma once

#include "cpu/workspace.h"

typedef struct {
    int size;
    mbopt_sharing sharing;
    double step_seconds; /* estimated from the shape alone, so that a rerun makes the same choice */
} mbopt_team_plan;

/* The best way for exactly `size` threads, and for any number up to `limit`. */
mbopt_team_plan mbopt_team_of(const mbopt_problem *problem, int64_t batch_size, int size);
mbopt_team_plan mbopt_team_choose(const mbopt_problem *problem, int64_t batch_size, int limit);

/* One member's part in `count` steps from step `first`. Every member must call it at once. */
void mbopt_member_steps(const mbopt_workspace *workspace, const mbopt_method *method,
                        const mbopt_cpu_team *team, int64_t first, int64_t count);
