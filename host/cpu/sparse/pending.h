/* A group's first run as it is held, steps owed and all. See mbopt_pending. */
#pragma once

#include "cpu/sparse/group.h"

void mbopt_sparse_fetch_pending(const mbopt_sparse_group *group, mbopt_pending *pending);

/* As `seek` in train/backend.h. */
void mbopt_sparse_seek(mbopt_sparse_group *group, int64_t step, const mbopt_pending *pending);
