/* Finds the back ends, and picks one for a run. */
#pragma once

#include "train/backend.h"

/* Opens a session on the device that the options name or, under `auto`, on the one expected to
 * finish first, and says in a remark which that is. */
mbopt_status mbopt_device_open(const mbopt_problem *problem, const mbopt_method *method,
                               const mbopt_options *options, const mbopt_backend **backend,
                               mbopt_session **session);
