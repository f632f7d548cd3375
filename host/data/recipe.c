#include "data/recipe.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"

static mbopt_status no_memory(void)
{
    return mbopt_fail(MBOPT_ERR_MEMORY, "no memory for the names of the features");
}

mbopt_status mbopt_recipe_create(size_t columns, size_t features, bool has_header,
                                 mbopt_recipe **recipe)
{
    mbopt_recipe *made = *recipe = calloc(1, sizeof *made);
    if (!made)
        return no_memory();
    made->owners = 1;
    made->has_header = has_header;
    made->columns = calloc(columns + 1, sizeof *made->columns);
    made->feature_names = calloc(features + 1, sizeof *made->feature_names);
    return made->columns && made->feature_names ? MBOPT_OK : no_memory();
}

/* Takes `name`, which is NULL if memory ran out. */
static mbopt_status add_feature(mbopt_recipe *recipe, char *name)
{
    if (!name)
        return no_memory();
    recipe->feature_names[recipe->features++] = name;
    recipe->columns[recipe->column_count - 1].features++;
    return MBOPT_OK;
}

mbopt_status mbopt_recipe_add_column(mbopt_recipe *recipe, const char *name, mbopt_column_role role,
                                     float fill)
{
    char *copy = strdup(name);
    if (!copy)
        return no_memory();
    recipe->columns[recipe->column_count++] =
        (mbopt_recipe_column){copy, role, fill, recipe->features, 0};
    return role == MBOPT_COLUMN_NUMBERS ? add_feature(recipe, strdup(name)) : MBOPT_OK;
}

mbopt_status mbopt_recipe_add_category(mbopt_recipe *recipe, const char *category)
{
    const char *column = recipe->columns[recipe->column_count - 1].name;
    char *name = malloc(strlen(column) + strlen(category) + sizeof "=");
    if (name)
        sprintf(name, "%s=%s", column, category);
    return add_feature(recipe, name);
}

mbopt_recipe *mbopt_recipe_share(mbopt_recipe *recipe)
{
    if (recipe)
        recipe->owners++;
    return recipe;
}

void mbopt_recipe_release(mbopt_recipe *recipe)
{
    if (!recipe || --recipe->owners > 0)
        return;
    for (int32_t c = 0; c < recipe->column_count; c++)
        free(recipe->columns[c].name);
    for (int32_t j = 0; j < recipe->features; j++)
        free(recipe->feature_names[j]);
    free(recipe->columns);
    free(recipe->feature_names);
    free(recipe);
}

const char *mbopt_recipe_category(const mbopt_recipe *recipe, const mbopt_recipe_column *column,
                                  int32_t index)
{
    return recipe->feature_names[column->first_feature + index] + strlen(column->name) + 1;
}

const char *mbopt_recipe_label_name(const mbopt_recipe *recipe)
{
    for (int32_t c = 0; c < recipe->column_count; c++)
        if (recipe->columns[c].role == MBOPT_COLUMN_LABEL)
            return recipe->columns[c].name;
    return NULL;
}

int32_t mbopt_recipe_first_difference(const mbopt_recipe *a, const mbopt_recipe *b)
{
    for (int32_t j = 0; a != b && j < a->features; j++)
        if (strcmp(a->feature_names[j], b->feature_names[j]) != 0)
            return j;
    return -1;
}

bool mbopt_recipes_fill_alike(const mbopt_recipe *a, const mbopt_recipe *b)
{
    const mbopt_recipe_column *other = b->columns, *end = other + b->column_count;
    for (const mbopt_recipe_column *own = a->columns; own < a->columns + a->column_count; own++) {
        if (own->role != MBOPT_COLUMN_NUMBERS)
            continue;
        while (other < end && other->role != MBOPT_COLUMN_NUMBERS)
            other++;
        if (other == end || other++->fill != own->fill)
            return false;
    }
    return true;
}
