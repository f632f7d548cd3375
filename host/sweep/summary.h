/* From finished runs to the figures of each rate and batch size. */
#pragma once

#include "sweep/study.h"

/* Sorts `values`, where NaN counts as the highest. The median of an even count is the higher of the
 * middle two, so it is a figure only if most of the values are. */
mbopt_spread mbopt_spread_of(double *values, int count);

/* Also drops the runs that have not finished, and any rate that is left with none. */
mbopt_status mbopt_cell_summarise(mbopt_study *study, mbopt_cell *cell);

/* The first of a rate's runs that has this validation loss, which one of them must. */
const mbopt_sweep_run *mbopt_run_with_loss(const mbopt_sweep_rate *rate, double loss);

/* Whether rate `a` does better than `b`, which may be NULL. */
bool mbopt_rate_beats(const mbopt_sweep_rate *a, const mbopt_sweep_rate *b);
