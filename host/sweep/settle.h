/* From the snapshots of a lap to runs that have arrived or ended. */
#pragma once

#include "sweep/squad.h"

/* Gauges the squads' pending points, and puts the runs that are over in the tree. */
mbopt_status mbopt_squads_settle(mbopt_study *study, mbopt_squad *const *squads, int count);
