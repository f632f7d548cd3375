/* Divides a wave's runs among the workers. */
#pragma once

#include "sweep/squad.h"

/* Gives each member a worker, and each squad this worker's share of it. */
mbopt_status mbopt_squads_deal(mbopt_study *study, mbopt_squad *squads, int count);
