/* A model: what prediction needs, and what it takes to go on training. */
#pragma once

#include "data/recipe.h"
#include "data/targets.h"
#include "mbopt.h"
#include "model/stash.h"

struct mbopt_model {
    int64_t features;
    int outputs;
    mbopt_classes classes;
    int index_base;
    mbopt_recipe *recipe; /* NULL unless it was trained on a table */

    /* Training sees feature j as (x[j] - shift[j]) * scale[j]. */
    float *shift, *scale;

    /* Each is [outputs][features + 1] in those scaled units, with the intercept last. The rule's
     * state is NULL where the rule has none. */
    float *trained, *velocity, *squares;

    /* The same model in the data's own units: [outputs][features] and [outputs]. */
    float *weights, *intercept;
    double *origins; /* the intercept before it was rounded, for sparse rows */

    mbopt_options options;   /* as used; no callbacks */
    mbopt_options requested; /* the same, with what was left on auto still there */
    char *class_weight;      /* that of both points here */
    int64_t steps;
    int64_t rows;         /* of all the data that it has been trained on */
    uint32_t fingerprint; /* of the latest */
    mbopt_stash stash;    /* all else that it takes to resume the run */

    mbopt_summary summary; /* its device is NULL in a loaded model */
    char detail[320];      /* summary.detail points here */
};

/* Allocates a model with zeroed arrays. Each array is its own calloc. */
mbopt_status mbopt_model_create(int64_t features, int outputs, bool has_velocity, bool has_squares,
                                mbopt_model **model);

/* Points the text in `options` at a copy that lives as long as the model. */
mbopt_status mbopt_model_keep_text(mbopt_model *model, mbopt_options *options);

/* After that: fills `requested` with those of the options that a file holds. */
void mbopt_model_keep_request(mbopt_model *model, const mbopt_options *options);

/* Two classes share one output, as regression has; more get one each. */
int64_t mbopt_outputs_for(int64_t classes);

/* An error unless the rows called `name` are as wide as the model. */
mbopt_status mbopt_model_check_features(const mbopt_model *model, const char *name,
                                        int64_t features);

/* The same, and if both come from tables, their features must have the same names. */
mbopt_status mbopt_model_check_data(const mbopt_model *model, const char *name,
                                    const mbopt_data *data);

/* Fills `weights` and `intercept` from `trained`, `shift` and `scale`. */
void mbopt_model_unscale(mbopt_model *model);

/* The part of that which a file does not hold. */
void mbopt_model_find_origins(mbopt_model *model);
