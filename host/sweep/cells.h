/* Which batch sizes and rates a sweep tries. */
#pragma once

#include "sweep/study.h"

/* Lays out the goals, and the cells with their first rates. */
mbopt_status mbopt_cells_make(mbopt_study *study);

/* Derived rates can round differently from one machine to the next, so all take the first's. */
void mbopt_cells_post_rates(mbopt_study *study);

/* Adds rates beyond the edge at which a summarised cell's best lies, if the sweep chooses them. */
mbopt_status mbopt_cell_widen(mbopt_study *study, mbopt_cell *cell);

/* For a cell that runs until it arrives: steps enough to show how its rates compare with its best,
 * or that none will arrive. Infinite until some cell has arrived. */
double mbopt_cell_enough_steps(const mbopt_study *study, const mbopt_cell *cell);

/* A guess, before any has run. */
int64_t mbopt_cell_likely_steps(const mbopt_cell *cell);

/* Whether a run's first steps are the same however long it is planned to be. */
bool mbopt_cell_has_free_length(const mbopt_cell *cell);

/* Gives a rate a run for each seed. Returns false if memory ran out. */
bool mbopt_rate_add_runs(mbopt_study *study, mbopt_sweep_rate *rate, mbopt_sweep_run **runs);

/* What `train` would be given for one of the cell's runs, but for a length that the sweep chose. */
mbopt_options mbopt_cell_options(const mbopt_study *study, const mbopt_cell *cell,
                                 const mbopt_sweep_rate *rate, const mbopt_sweep_run *run);
