/* A plain float64 trainer, written from the formulas in docs/methods.md, that judges the fast ones.
 * It shares only the sampler with them, and test_sampler.c judges that. */
#pragma once

#include "mbopt.h"

typedef struct {
    int64_t rows, features;
    int classes; /* 0 for regression */
    float *x, *y;
    float *weights; /* of the rows; may be NULL */
} table;

/* Seeded rows whose columns differ in offset and size. With 2 rows a class, every class occurs. */
table table_make(int64_t rows, int64_t features, int classes, uint64_t seed);
/* Gives its rows seeded weights up to 6, some of them 0. */
void table_weigh(table *data, uint64_t seed);
void table_free(table *data);

typedef struct {
    int outputs;
    double *weights;      /* [outputs][features + 1], scaled, with the intercept last */
    double *shift, *size; /* a feature is scaled as (x - shift) / size */
    double objective, mean_weight;
} reference;

/* Every numeric option must be given, and `steps` sets the length. */
reference reference_train(const table *data, const mbopt_options *options);
void reference_free(reference *result);

/* Holds the model's weights, intercept and objective to the reference. */
bool matches_reference(const mbopt_model *model, const reference *expected);
