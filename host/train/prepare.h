/* From data and options to the problem that back ends work on. */
#pragma once

#include "data/trimmer.h"
#include "model/model.h"
#include "train/sparse_rows.h"
#include "train/validation.h"

typedef struct {
    mbopt_problem problem;
    mbopt_model *model; /* with its classes and scaling, and zero weights */
    float *targets, *row_weights;
    mbopt_validator validator;
    mbopt_sparse_rows sparse;
    mbopt_trimmer trimmer;
    uint64_t hash; /* for the fingerprint; 0 unless the survey found it */
} mbopt_prepared;

/* Rows on a card make that the card in `options`. The classes and scaling are those of `earlier`,
 * unless it is NULL. If it `recentres`, columns and targets that lie far from zero are moved there
 * even where the options do not ask for it: that changes the path of the steps, but not the
 * optimum. Call mbopt_prepared_free() even after a failure. */
mbopt_status mbopt_prepare(const mbopt_data *data, mbopt_options *options,
                           const mbopt_model *earlier, bool recentres, mbopt_prepared *prepared);
void mbopt_prepared_free(mbopt_prepared *prepared);
