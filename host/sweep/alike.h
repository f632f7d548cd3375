/* Ranks that were given different sweeps would mix runs that have nothing to do with each other. */
#pragma once

#include "train/prepare.h"

/* Fails on every rank, and names what differs, unless all have the same grid and rows. */
mbopt_status mbopt_sweeps_are_alike(mbopt_ranks *ranks, const mbopt_data *data,
                                    const mbopt_prepared *prepared, const mbopt_options *options,
                                    const mbopt_grid *grid);
