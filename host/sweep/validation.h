/* What the validation rows say of a sweep's runs, and which setting they favour. */
#pragma once

#include "sweep/study.h"

/* Takes the weights at the end of a run. Its figures are NaN if it diverged, or there are no rows.
 */
mbopt_status mbopt_validate_run(mbopt_study *study, const float *weights, bool diverged,
                                mbopt_validation *figures);

/* Chooses among the rates of the series' summarised `cells`. */
mbopt_status mbopt_choose_in_series(mbopt_study *study, const mbopt_cell *cells,
                                    mbopt_sweep_series *series);

/* Then among the series, and so among the penalties. */
void mbopt_choose_series(mbopt_sweep_result *result);
