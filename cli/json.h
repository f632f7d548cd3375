/* What --json prints, which is valid whatever the values hold. */
#pragma once

#include <jansson.h>

/* null for NaN and infinities. */
json_t *json_number_or_null(double value);

/* null for NULL. In text that is not UTF-8, bytes outside ASCII become '?'. */
json_t *json_text_or_null(const char *text);

/* Takes `item`. If memory runs out the array becomes NULL, which json_pack() passes up. */
void json_append(json_t **array, json_t *item);

/* Takes both, and returns `object` with the keys of `more`, or NULL if either is. */
json_t *json_merge(json_t *object, json_t *more);

/* Prints `object` on one line and releases it. NULL means that memory ran out while it was built.
 * Returns the exit status. */
int json_print(json_t *object);
