/* Between a group's lines, with whatever steps they still owe, and the host's plain arrays. */
#pragma once

#include "cpu/sparse/group.h"

/* Writes all of the group's runs. It changes nothing in the group. */
void mbopt_sparse_fetch(const mbopt_sparse_group *group, const mbopt_state *state);

/* Under a scale factor or a lift, only for a group that has taken no step. */
void mbopt_sparse_load(const mbopt_sparse_group *group, const mbopt_state *state);

bool mbopt_sparse_is_finite(const mbopt_sparse_group *group);

/* Features are transposed this many at a time, so that their lines stay in the cache. */
enum { MBOPT_TRANSPOSED_LINES = 128 };
