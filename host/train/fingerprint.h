/* Tells one data set from another, however its rows are stored. It guards against mistakes, not
 * against someone who is looking for a collision. */
#pragma once

#include "data/bystander.h"
#include "data/data.h"

typedef struct {
    uint64_t targets, weights; /* 0 for no weights */
    uint64_t some_values;      /* in up to 64 evenly spaced rows */
    uint64_t values;           /* in all of them; 0 for rows on a card, which are not read back */
} mbopt_fingerprint;

/* Finds the `hash` of the rows that its bystander is shown. The caller frees `keys`. */
typedef struct {
    const mbopt_rows *rows;
    int64_t first_row; /* among all the ranks' */
    uint32_t *keys;
    _Atomic uint64_t hash;
    mbopt_bystander bystander;
} mbopt_hasher;

mbopt_status mbopt_hasher_open(const mbopt_data *data, int64_t first_row, mbopt_hasher *hasher);

/* `hash` is a hasher's, of all the rows; 0 costs one pass over them. `target_offset` has been taken
 * from each of the `targets`. With `ranks`, it is of their shares laid end to end. */
mbopt_status mbopt_fingerprint_take(const mbopt_data *data, uint64_t hash, const float *targets,
                                    float target_offset, int threads, mbopt_ranks *ranks,
                                    mbopt_fingerprint *print);

/* "labels", "row weights" or "feature values"; NULL if they are of the same data. */
const char *mbopt_fingerprints_differ_in(const mbopt_fingerprint *a, const mbopt_fingerprint *b);

/* All of it, in the 32 bits that a model's metadata shows. */
uint32_t mbopt_fingerprint_digest(const mbopt_fingerprint *print);
