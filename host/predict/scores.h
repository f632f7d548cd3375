/* A model's scores on rows of any kind, a slab of them at a time. */
#pragma once

#include "math/loss.h"
#include "model/model.h"

/* These check a public call's arguments. The second also needs a classifier. */
mbopt_status mbopt_check_request(const mbopt_model *model, const mbopt_data *data, int64_t first,
                                 int64_t count, const void *result);
mbopt_status mbopt_check_class_request(const mbopt_model *model, const mbopt_data *data,
                                       int64_t first, int64_t count, const void *result);

/* Writes [count][outputs] scores; one that is not finite is an error. `hardware` gives the CPU's
 * threads and instruction set, and may be NULL. */
mbopt_status mbopt_score_slab(const mbopt_model *model, const mbopt_options *hardware,
                              const mbopt_data *data, int64_t first, int64_t count, float *scores);

/* Receives the scores of `count` rows, from `offset` after the first one asked for. */
typedef void mbopt_rows_visitor(const mbopt_model *model, const float *scores, int64_t offset,
                                int64_t count, void *result);

typedef enum { MBOPT_VISIT_IN_ORDER, MBOPT_VISIT_SIDE_BY_SIDE } mbopt_visiting;

mbopt_status mbopt_visit_rows(const mbopt_model *model, const mbopt_options *hardware,
                              const mbopt_data *data, int64_t first, int64_t count,
                              mbopt_visiting visiting, mbopt_rows_visitor *visit, void *result);

static inline int mbopt_class_of(int outputs, const float *scores)
{
    return outputs == 1 ? scores[0] > 0.0f : mbopt_best_output(scores, 1, outputs);
}
