/* A model: what prediction needs, and what it takes to go on training. */
#pragma once

#include "data/targets.h"
#include "mbopt.h"

struct mbopt_model {
    int64_t features;
    int outputs;
    mbopt_classes classes;
    int index_base;

    /* Training sees feature j as (x[j] - shift[j]) * scale[j]. */
    float *shift, *scale;

    /* Each is [outputs][features + 1] in those scaled units, with the intercept last. The rule's
     * state is NULL where the rule has none. */
    float *trained, *velocity, *squares;

    /* The same model in the data's own units: [outputs][features] and [outputs]. */
    float *weights, *intercept;

    mbopt_options options; /* as used; no callbacks */
    int64_t steps;
    int64_t rows;         /* of the training data */
    uint32_t fingerprint; /* of the training data */

    bool has_summary;
    mbopt_summary summary;
    char detail[320]; /* summary.detail points here */
};

/* Allocates a model with zeroed arrays. Each array is its own calloc. */
mbopt_status mbopt_model_create(int64_t features, int outputs, bool has_velocity, bool has_squares,
                                mbopt_model **model);

/* Fills `weights` and `intercept` from `trained`, `shift` and `scale`. */
void mbopt_model_unscale(mbopt_model *model);
