/* What only a run by itself can show: its time, and that `train` will do as the sweep did.
 * The first worker takes these, so that all the times are of one device. */
#pragma once

#include "sweep/study.h"

/* Times the best rate of each of the series' `cells`, finds the fastest, and replays that for its
 * recommendation and its noise scales. */
mbopt_status mbopt_series_solo(mbopt_study *study, mbopt_cell *cells, mbopt_sweep_series *series);
