/* The slopes that each row had at svrg's snapshot. See train/backend.h. */
#pragma once

#include "cpu/simd/tile.h"

/* From a tile of the rows that start at `first`. */
MBOPT_INLINE void keep_anchors(const mbopt_cpu_model *model, int64_t first, int count,
                               const float *slopes)
{
    const int outputs = model->problem.outputs;
    for (int i = 0; i < count; i++)
        for (int k = 0; k < outputs; k++)
            model->anchors[(first + i) * outputs + k] = slopes[k * SCORE_STRIDE + i];
}

/* These two do nothing under other rules. Here a row's slopes lie `step` apart. */
MBOPT_INLINE void subtract_anchors(const mbopt_cpu_model *model, const mbopt_row_id *ids, int count,
                                   int step, float *slopes)
{
    const int64_t outputs = model->problem.outputs;
    for (int i = 0; model->anchors && i < count; i++)
        for (int k = 0; k < outputs; k++)
            slopes[k * step + i] -= model->anchors[ids[i] * outputs + k];
}

MBOPT_INLINE void ask_for_anchors(const mbopt_cpu_model *model, const mbopt_row_id *ids, int count)
{
    const int64_t outputs = model->problem.outputs;
    for (int i = 0; model->anchors && i < count; i++) {
        __builtin_prefetch(model->anchors + ids[i] * outputs);
        __builtin_prefetch(model->anchors + ids[i] * outputs + outputs - 1);
    }
}
