/* The header of a converted file, which docs/input.md describes. */
#pragma once

#include "input/packer.h"
#include "model/safetensors.h"

/* All that it says but for the recipe, the index base and the labels' dictionary, which a data set
 * holds. */
typedef struct {
    int64_t rows, entries;
    mbopt_form form;
    bool has_labels, has_weights; /* as tensors */
    bool is_indexed;              /* its features were LIBSVM indices, so more may exist */
    bool has_fills;               /* the recipe's means stand in for some numbers */
} mbopt_contents;

/* By part, without their values. Those that the file lacks have rank 0. */
void mbopt_contents_list(const mbopt_contents *contents, const mbopt_data *data,
                         mbopt_tensor tensors[MBOPT_PARTS]);

/* NULL if memory ran out. */
json_t *mbopt_contents_write(const mbopt_contents *contents, const mbopt_data *data);

/* Checks that every tensor is as promised, and points `parts` at those that there are. Messages
 * leave it to the caller to name the file. */
mbopt_status mbopt_contents_read(const mbopt_safetensors *file, mbopt_contents *contents,
                                 mbopt_data *data, const void *parts[MBOPT_PARTS]);
