/* One worker's steps between two meetings of the crew. */
#pragma once

#include "sweep/squad.h"

enum { MBOPT_MOST_SQUADS = 64 }; /* in a wave */

/* Takes the shares of `squads`, which are the session's cohorts, each to its `lap_end`, unless the
 * sweep is stopped first. */
mbopt_status mbopt_lap_run(mbopt_study *study, mbopt_squad *const *squads, int count);
