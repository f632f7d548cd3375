/* The distinct labels of every rank's share, as one dictionary. */
#pragma once

#include "data/labels.h"

/* *all has no rows, though its `count` is of all the ranks' rows. Free it even after a failure. */
mbopt_status mbopt_labels_unite(mbopt_ranks *ranks, const mbopt_labels *own, mbopt_labels **all);
