/* Takes squads through their steps, as many at a time as fit in memory. */
#pragma once

#include "sweep/squad.h"

/* Stops early if the caller does. Unless it `settles` the squads as it goes, their windows must
 * hold all their points, which are left pending. */
mbopt_status mbopt_waves_run(mbopt_study *study, mbopt_squad *squads, int count, bool settles);
