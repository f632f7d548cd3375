/* What a sweep says of its penalties and validation, for the terminal and the page to lay out. */
#pragma once

#include "sweep/findings.h"

/* Several penalties, each trained by `auto` alone: there are no batch sizes to report on. */
bool compares_only_penalties(const mbopt_sweep_result *result);

/* That, or any several penalties with validation. The choice among them then comes first. */
bool compares_penalties(const sweep_findings *findings);

/* The series of one penalty whose choice has the lowest validation loss, or NULL. */
const mbopt_sweep_series *best_validated(const contest *rivals);

/* Of the penalty that validation favours, or else the first; NULL if no run finished. */
const mbopt_sweep_series *leader_of_best_penalty(const mbopt_sweep_result *result);

phrase describe_choice(const sweep_findings *findings);
phrase describe_edge(const mbopt_sweep_result *result); /* empty unless the penalty is at one */
phrase explain_choice(const sweep_findings *findings);

typedef struct {
    phrase cells[4];
    int count;
    bool best;
} penalty_row;

/* NULL gives the heading. */
penalty_row penalty_row_for(const sweep_findings *findings, const contest *rivals);
