/* What a run needs to go on exactly, as named lists of numbers. The code that owns some state puts
 * it in and gets it out again, and a model file holds it without knowing what it means. */
#pragma once

#include "model/safetensors.h"

enum { MBOPT_STASH_ROOM = 128 }; /* in tensors */

/* Start from zero. It owns the names and values of its tensors, which have one axis. */
typedef struct {
    mbopt_tensor *tensors;
    int count;
} mbopt_stash;

/* Some of a run's own memory. One with a count of 0 is passed over. */
typedef struct {
    const char *name;
    void *values;
    int64_t count;
    mbopt_tensor_type type;
    bool is_flag; /* one bool, which is kept as an I32 */
} mbopt_item;

/* clang-format off */
#define MBOPT_ITEMS(name, values, count) \
    {name, values, count, \
     _Generic((values), float *: MBOPT_TENSOR_F32, double *: MBOPT_TENSOR_F64, \
              int32_t *: MBOPT_TENSOR_I32, bool *: MBOPT_TENSOR_I32, \
              int64_t *: MBOPT_TENSOR_I64, uint64_t *: MBOPT_TENSOR_I64), \
     _Generic((values), bool *: true, default: false)}
#define MBOPT_ITEM(name, variable) MBOPT_ITEMS(name, &(variable), 1)
#define MBOPT_NO_MORE_ITEMS {0}
/* clang-format on */

/* Either of the next two, so that one list of items serves in both directions. */
typedef mbopt_status mbopt_stash_move(mbopt_stash *stash, const mbopt_item *items);

/* Adds copies of the items. */
mbopt_status mbopt_stash_put(mbopt_stash *stash, const mbopt_item *items);

/* Fills all the items. If one is missing or has another type or length, it fills none, and fails
 * with MBOPT_ERR_DATA. */
mbopt_status mbopt_stash_get(mbopt_stash *stash, const mbopt_item *items);

bool mbopt_stash_has(const mbopt_stash *stash, const char *name);

/* Adds those tensors of a file that came from a stash. */
mbopt_status mbopt_stash_read(const mbopt_safetensors *file, mbopt_stash *stash);

void mbopt_stash_clear(mbopt_stash *stash);

/* For a value in one that no run could have left. */
#define mbopt_stash_refuse(name)                                                                   \
    mbopt_fail(MBOPT_ERR_DATA, "the model's state for resuming has no valid '%s'", name)
