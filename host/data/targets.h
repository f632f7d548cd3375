/* Turns labels into targets: the value itself for regression, else the index of its class. */
#pragma once

#include "data/data.h"
#include "data/printable.h"

typedef struct {
    int count;    /* 0 for regression */
    char **names; /* sorted, and spelt as the training data first spelt them */
} mbopt_classes;

/* The classes that the options list, or else those that `data` has, if a classifier can be trained
 * on them. */
mbopt_status mbopt_classes_find(const mbopt_data *data, const mbopt_options *options,
                                mbopt_classes *classes);
mbopt_status mbopt_classes_copy(const mbopt_classes *from, mbopt_classes *to);
void mbopt_classes_free(mbopt_classes *classes);

enum { MBOPT_CLASSES_LISTED = 12 };

typedef struct {
    char text[(MBOPT_CLASSES_LISTED + 1) * (sizeof(mbopt_excerpt) + sizeof ", ''")];
} mbopt_class_list;

/* The first few names, for a message. */
mbopt_class_list mbopt_classes_listed(const mbopt_classes *classes);

/* Writes one target per row. Missing labels, and a label outside `classes`, are errors. */
mbopt_status mbopt_targets_fill(const mbopt_data *data, const mbopt_classes *classes,
                                float *targets);

/* The same into a new array. Free it even after a failure. */
mbopt_status mbopt_targets_make(const mbopt_data *data, const mbopt_classes *classes,
                                float **targets);
