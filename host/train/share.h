/* What ranks must settle before they can train on their shares of the rows as on one data set. */
#pragma once

#include "data/data.h"
#include "model/model.h"
#include "train/backend.h"

/* Refuses options that differ in anything but their hardware, and fits that to the job. It leaves
 * no ranks in the options of a job of one. */
mbopt_status mbopt_agree_on_options(mbopt_options *options);

/* Refuses shares whose features differ. */
mbopt_status mbopt_agree_on_data(mbopt_ranks *ranks, const mbopt_data *data);

/* Places the problem's rows among those of the other ranks. */
mbopt_status mbopt_place_share(mbopt_ranks *ranks, mbopt_problem *problem);

/* Refuses runs that start from different weights, as from different checkpoints. */
mbopt_status mbopt_agree_on_start(mbopt_ranks *ranks, const mbopt_model *model);
