/* How the columns of a table become features. Training settles it, and the model carries it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "mbopt.h"

enum {
    MBOPT_MAX_COLUMNS = 1000000,
    MBOPT_MAX_CATEGORIES = 1000000, /* of all the text columns together */
    MBOPT_MAX_NAME_BYTES = 4095,    /* of a column or a category */
    MBOPT_MAX_ALL_NAMES_BYTES = 20000000
};

typedef enum {
    MBOPT_COLUMN_NUMBERS, /* one feature, named as the column */
    MBOPT_COLUMN_TEXT,    /* a 0/1 feature for each category, named COLUMN=CATEGORY */
    MBOPT_COLUMN_LABEL,
    MBOPT_COLUMN_IGNORED
} mbopt_column_role;

typedef struct {
    char *name;
    mbopt_column_role role;
    float fill; /* what a missing number becomes */
    int32_t first_feature, features;
} mbopt_recipe_column;

/* It does not change once it is built, so data sets and models share it. */
typedef struct mbopt_recipe {
    _Atomic int owners;
    bool has_header; /* else the names are made up, and later files are matched by position */
    int32_t column_count, features;
    mbopt_recipe_column *columns; /* in the training file's order */
    char **feature_names;
} mbopt_recipe;

/* With room for so many columns and features, and none yet. Release it even if adding fails. */
mbopt_status mbopt_recipe_create(size_t columns, size_t features, bool has_header,
                                 mbopt_recipe **recipe);
mbopt_status mbopt_recipe_add_column(mbopt_recipe *recipe, const char *name, mbopt_column_role role,
                                     float fill);

/* To the latest column, which is of text. */
mbopt_status mbopt_recipe_add_category(mbopt_recipe *recipe, const char *category);

/* Both take NULL. */
mbopt_recipe *mbopt_recipe_share(mbopt_recipe *recipe);
void mbopt_recipe_release(mbopt_recipe *recipe);

/* What follows COLUMN= in the name of one of a text column's features. */
const char *mbopt_recipe_category(const mbopt_recipe *recipe, const mbopt_recipe_column *column,
                                  int32_t index);

/* NULL if the table had no label column. */
const char *mbopt_recipe_label_name(const mbopt_recipe *recipe);

/* The first feature that has different names in two recipes of one width, or -1. */
int32_t mbopt_recipe_first_difference(const mbopt_recipe *a, const mbopt_recipe *b);

/* Whether two recipes with the same features put the same numbers in place of missing ones. */
bool mbopt_recipes_fill_alike(const mbopt_recipe *a, const mbopt_recipe *b);

static inline bool mbopt_column_is_input(mbopt_column_role role)
{
    return role == MBOPT_COLUMN_NUMBERS || role == MBOPT_COLUMN_TEXT;
}
