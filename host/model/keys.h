/* The values in the metadata of models and of converted data. safetensors allows only strings, so
 * structured ones are JSON inside a string. Those that make one return NULL if memory ran out. */
#pragma once

#include <jansson.h>

#include "core/error.h"
#include "data/recipe.h"

/* Takes `value`. Real numbers get so many `digits`, and 0 means all. */
json_t *mbopt_key_of_json(json_t *value, int failed, int digits);
json_t *mbopt_key_of_names(char *const *names, int count);

/* The values of `table` and `feature_names`. `recipe` may be NULL. */
json_t *mbopt_key_of_table(const mbopt_recipe *recipe);
json_t *mbopt_key_of_feature_names(const mbopt_recipe *recipe);

#define mbopt_key_reject(key) mbopt_fail(MBOPT_ERR_DATA, "its metadata has no valid '%s'", key)

/* "" if there is none. */
const char *mbopt_key_text(const json_t *object, const char *key);

/* As mbopt_json_parse(). */
mbopt_status mbopt_key_parse(const json_t *object, const char *key, json_t **value);

/* A whole number from 0 to `most`, or else -1. */
int64_t mbopt_key_count(const json_t *metadata, const char *key, int64_t most);

/* Leaves *recipe alone if there is none. The caller releases it, even after a failure. */
mbopt_status mbopt_keys_read_recipe(const json_t *metadata, int64_t features,
                                    mbopt_recipe **recipe);

/* The version of a format must be from 1 to `newest`. */
mbopt_status mbopt_keys_check_version(const json_t *metadata, const char *key, int newest);
