/* Each penalty's target, and the anchor for its estimates. */
#pragma once

#include "sweep/squad.h"

mbopt_status mbopt_goals_start(mbopt_study *study);

/* Takes an exact objective, in case it is the goal's lowest. */
void mbopt_goal_note(const mbopt_study *study, mbopt_goal *goal, const float *weights,
                     double objective);

/* Gives every worker the lowest that any has noted. Only an anchor needs the weights there. */
mbopt_status mbopt_goals_share_lowest(mbopt_study *study, bool with_weights);

/* Before any squad runs: from a model trained to near the optimum, where one is needed. */
mbopt_status mbopt_goals_from_optimum(mbopt_study *study);

/* From the ends of the squads' runs, which it gauges. Then the runs can reach the target, however
 * short they are. */
mbopt_status mbopt_goals_from_runs(mbopt_study *study, mbopt_squad *const *squads, int count);
