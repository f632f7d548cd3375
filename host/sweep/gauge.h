/* Gives the pending points of this worker's runs their objectives, with few passes over all the
 * rows. Every worker makes these calls, once the crew has met. */
#pragma once

#include "sweep/squad.h"

/* Only the last point of each run, exactly. It needs no target or anchor. */
mbopt_status mbopt_gauge_ends(mbopt_study *study, mbopt_squad *const *squads, int count);

/* Every pending point, and each run's arrival. A run's last point, its checks for convergence, its
 * arrival and any earlier point that could be one are exact. */
mbopt_status mbopt_gauge(mbopt_study *study, mbopt_squad *const *squads, int count);
