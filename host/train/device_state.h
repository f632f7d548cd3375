/* Between a single run on its device, and a stash. Plain weights and state are not always enough:
 * svrg has anchors, and sparse steps leave work pending. */
#pragma once

#include "train/run.h"

/* Puts in what `state`, just fetched after `steps` steps, lacks. `snapshot` has the weights at
 * svrg's latest anchoring. */
mbopt_status mbopt_device_state_put(const mbopt_run *run, int64_t steps, const float *snapshot,
                                    mbopt_stash *stash);

/* Brings a run that has just been started to where that left it, and fills `snapshot`. */
mbopt_status mbopt_device_state_restore(const mbopt_run *run, int64_t steps,
                                        const mbopt_state *state, float *snapshot,
                                        mbopt_stash *stash);
