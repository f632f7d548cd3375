/* Holds a run that is to be resumed to what it was: its options, its data and its plan. */
#pragma once

#include "train/checkpoint.h"
#include "train/prepare.h"

/* Fills in `origin`'s account of the data. */
mbopt_status mbopt_origin_survey(const mbopt_data *data, const mbopt_options *options,
                                 const mbopt_prepared *prepared, mbopt_origin *origin);

/* The first check, before any work. Fills in the keeper, but for its model, and the options that
 * the run goes on with. `given` may be NULL. */
mbopt_status mbopt_resume_open(const mbopt_model *checkpoint, const mbopt_data *data,
                               const mbopt_options *given, mbopt_options *options,
                               mbopt_keeper *keeper);

/* Refuses data other than that of the keeper's origin. */
mbopt_status mbopt_resume_check_data(const mbopt_data *data, const mbopt_origin *found,
                                     const mbopt_origin *origin);

/* Refuses a plan whose steps so far are not those that were taken, or else gives the options the
 * run's rate, and the keeper's model its weights and state. */
mbopt_status mbopt_resume_plan(const mbopt_model *checkpoint, const mbopt_keeper *keeper,
                               const mbopt_plan *plan, mbopt_options *options);
