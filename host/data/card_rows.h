/* Reads a caller's arrays, whether they lie on the host or on a card. */
#pragma once

#include "train/backend.h"

/* Only for rows that are on a card, so the module has loaded. */
const mbopt_card_access *mbopt_card(void);

/* Some rows as the host can read them. */
typedef struct {
    mbopt_rows rows;
    float *fetched; /* to be freed; NULL if the rows were on the host already */
} mbopt_row_view;

/* Afterwards `ids` name the same rows within the view. After a failure there is nothing to free. */
mbopt_status mbopt_view_rows(const mbopt_rows *rows, mbopt_row_id *ids, int64_t count,
                             mbopt_row_view *view);

/* It is an error unless the array, called `name`, is on a card. */
mbopt_status mbopt_copy_from_card(void *to, const void *array, size_t bytes, const char *name);

/* Points *array at a copy in host memory, unless it is there. Free *copy, even after a failure. */
mbopt_status mbopt_fetch_array(const void **array, size_t bytes, void **copy);
