/* Runs the grid, and widens it until every best rate is inside. */
#pragma once

#include "sweep/study.h"

/* Leaves the cells summarised, also if the sweep is stopped. */
mbopt_status mbopt_rounds_run(mbopt_study *study);
