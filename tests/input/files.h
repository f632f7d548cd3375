/* What the readers' tests share: making files, and looking at what was read. */
#pragma once

#include <stdio.h>

#include "data/targets.h"
#include "support/bytes.h"
#include "support/harness.h"

#define SAMPLE(name) TEST_FIXTURES "/inputs/" name

/* Returns `path`. */
const char *write_text(const char *path, const char *text);

/* Creates a .npy file of the given version, and leaves it open for the numbers. */
FILE *create_npy(const char *path, int version, const char *dictionary);

/* Version 1 with NumPy's own spacing; `shape` is "2, 3", say. Returns `path`. */
const char *write_npy(const char *path, const char *dtype, bool is_fortran, const char *shape,
                      const void *bytes, size_t size);

/* Ends the test unless the files can be read. */
mbopt_data *read_data(const char *path, const char *labels_path, const mbopt_model *model);

/* Reads, and keeps only the status. */
mbopt_status try_read(const char *path, const char *labels_path);

/* Whether the data has this shape and exactly these values, given row by row. */
bool has_rows(const mbopt_data *data, int64_t rows, int64_t features, const float *values);

/* Whether the class names, joined by spaces, are `names`, and the rows' classes `targets`. */
bool has_classes(const mbopt_data *data, const char *names, const float *targets);

/* Whether the targets for regression are `values`. */
bool has_values(const mbopt_data *data, const float *values);

/* Uniform on 0 to count - 1. */
int random_below(uint64_t *state, int count);
