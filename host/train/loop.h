/* Takes one run through its chunks of steps on any back end, and decides what comes between. */
#pragma once

#include "train/run.h"

/* Trains, leaves the result in `state`, and fills in what the summary says of the outcome. Unless
 * the run is warm, the weights in `state` must start as zeros. */
mbopt_status mbopt_run_to_end(const mbopt_run *run, const mbopt_state *state,
                              mbopt_summary *summary);
