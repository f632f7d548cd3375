/* Made-up models, and whole files as bytes. */
#pragma once

#include "model/model.h"
#include "support/bytes.h"

/* Random weights and state. `classes` is 0 for regression; the classes are named c0, c1, ... */
mbopt_model *sample_model(uint64_t *state, int64_t features, int classes, bool has_velocity,
                          bool has_squares);

/* Two classes and three features, with no state. */
mbopt_model *small_model(void);

typedef struct {
    char bytes[4096];
    size_t size;
} small_file;

small_file read_small_file(const char *path);
