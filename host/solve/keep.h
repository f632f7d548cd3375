/* The quasi-Newton finish in a checkpoint. A finished model has none of it, since it is large. */
#pragma once

#include "solve/pairs.h"
#include "solve/refresh.h"

/* Everything that one step of the finish hands on to the next. */
typedef struct {
    mbopt_walk *walk;
    mbopt_refresher *refresher;
    mbopt_pairs *pairs;
    const mbopt_item *rest;
} mbopt_solver;

/* After a point: takes a checkpoint if one is due, and keeps the state if the run was stopped. */
mbopt_status mbopt_solver_keep(const mbopt_solver *solver, bool is_last);

/* For a solver that was just opened. *restored stays false unless the run is resumed from a state
 * that suits this device and storage; it must then begin anew at its weights. */
mbopt_status mbopt_solver_restore(const mbopt_solver *solver, bool *restored);
