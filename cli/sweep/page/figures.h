/* The report's figures. Where there is nothing to draw, each says why. */
#pragma once

#include <stdio.h>

#include "sweep/findings.h"

/* Against batch size, for all the series of one penalty. */
void draw_steps(FILE *out, const contest *rivals);
void draw_time(FILE *out, const contest *rivals);

/* Along training. */
void draw_objective(FILE *out, const mbopt_sweep_series *series);
void draw_noise(FILE *out, const mbopt_sweep_series *series);

/* The validation loss against the penalty. */
void draw_penalties(FILE *out, const mbopt_sweep_result *result);

void draw_heat_map(FILE *out, const mbopt_sweep_series *series);
