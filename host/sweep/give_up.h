/* Ends the runs of a squad that goes on until it arrives, once they have shown what they can do. */
#pragma once

#include "sweep/squad.h"

/* The squad must be settled. It may bring the squad's end closer, or that of its highest rates. */
void mbopt_squad_give_up_early(const mbopt_study *study, mbopt_squad *squad);
