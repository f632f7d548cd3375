/* Measures weights under training on held-out rows, just as eval would measure their model. */
#pragma once

#include "model/model.h"

#define MBOPT_NOT_VALIDATED ((mbopt_validation){NAN, NAN, NAN})

typedef struct {
    const mbopt_model *model; /* for its classes and scaling */
    int64_t all_rows;         /* of every rank */
    float *targets;           /* of the options' validation rows; NULL if there are none */
} mbopt_validator;

/* Finds rows that do not suit the model. Free the targets even after a failure. */
mbopt_status mbopt_validator_open(const mbopt_model *model, const mbopt_options *options,
                                  mbopt_validator *validator);

/* The options must have validation rows. `weights` are as trained. */
mbopt_status mbopt_validate(const mbopt_validator *validator, const mbopt_options *options,
                            const float *weights, mbopt_validation *figures);
