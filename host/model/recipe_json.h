/* A recipe as the metadata holds it. docs/model-files.md describes the keys. */
#pragma once

#include <jansson.h>

#include "data/recipe.h"

/* The value of `table`: JSON's null if `recipe` is NULL. Returns NULL if memory ran out. */
json_t *mbopt_recipe_to_json(const mbopt_recipe *recipe);

/* From `table` and `feature_names`, for a model of so many features. The caller releases *recipe,
 * even after a failure. */
mbopt_status mbopt_recipe_from_json(const json_t *table, const json_t *names, int64_t features,
                                    mbopt_recipe **recipe);
