#include "model/recipe_json.h"

#include <math.h>
#include <string.h>

#include "core/error.h"

static const char *const role_names[] = {[MBOPT_COLUMN_NUMBERS] = "numbers",
                                         [MBOPT_COLUMN_TEXT] = "text",
                                         [MBOPT_COLUMN_LABEL] = "label",
                                         [MBOPT_COLUMN_IGNORED] = "ignored"};

static json_t *write_column(const mbopt_recipe_column *column)
{
    const char *role = role_names[column->role];
    if (column->role == MBOPT_COLUMN_NUMBERS)
        return json_pack("{ss ss sf}", "name", column->name, "role", role, "fill", column->fill);
    if (column->role == MBOPT_COLUMN_TEXT)
        return json_pack("{ss ss si}", "name", column->name, "role", role, "categories",
                         column->features);
    return json_pack("{ss ss}", "name", column->name, "role", role);
}

json_t *mbopt_recipe_to_json(const mbopt_recipe *recipe)
{
    if (!recipe)
        return json_null();
    json_t *columns = json_array();
    int failed = 0;
    for (int32_t c = 0; c < recipe->column_count; c++)
        failed |= json_array_append_new(columns, write_column(&recipe->columns[c]));
    json_t *table =
        failed ? NULL : json_pack("{sb sO}", "header", recipe->has_header, "columns", columns);
    json_decref(columns);
    return table;
}

static mbopt_status reject(void)
{
    return mbopt_fail(MBOPT_ERR_DATA, "its metadata has no valid 'table' and 'feature_names'");
}

static mbopt_status read_categories(json_int_t count, const char *column, const json_t *names,
                                    mbopt_recipe *recipe)
{
    const size_t length = strlen(column);
    mbopt_status status = MBOPT_OK;
    for (json_int_t k = 0; k < count && status == MBOPT_OK; k++) {
        const char *name = json_string_value(json_array_get(names, recipe->features));
        status = name && strncmp(name, column, length) == 0 && name[length] == '='
                     ? mbopt_recipe_add_category(recipe, name + length + 1)
                     : reject();
    }
    return status;
}

static mbopt_status read_column(const json_t *column, const json_t *names, mbopt_recipe *recipe)
{
    const char *name = json_string_value(json_object_get(column, "name"));
    const char *role_name = json_string_value(json_object_get(column, "role"));
    const double fill = json_number_value(json_object_get(column, "fill"));
    if (!name || !role_name || !isfinite((float)fill))
        return reject();
    mbopt_column_role role = MBOPT_COLUMN_NUMBERS;
    while (role <= MBOPT_COLUMN_IGNORED && strcmp(role_name, role_names[role]) != 0)
        role++;
    if (role > MBOPT_COLUMN_IGNORED ||
        (role == MBOPT_COLUMN_NUMBERS && (size_t)recipe->features == json_array_size(names)))
        return reject();
    const mbopt_status status = mbopt_recipe_add_column(recipe, name, role, (float)fill);
    if (status != MBOPT_OK || role != MBOPT_COLUMN_TEXT)
        return status;
    return read_categories(json_integer_value(json_object_get(column, "categories")), name, names,
                           recipe);
}

mbopt_status mbopt_recipe_from_json(const json_t *table, const json_t *names, int64_t features,
                                    mbopt_recipe **recipe)
{
    const json_t *columns = json_object_get(table, "columns");
    const size_t count = json_array_size(columns);
    if (count == 0 || count > MBOPT_MAX_COLUMNS || json_array_size(names) != (size_t)features ||
        features < 1 || features > MBOPT_MAX_COLUMNS + MBOPT_MAX_CATEGORIES)
        return reject();
    mbopt_status status = mbopt_recipe_create(
        count, features, json_is_true(json_object_get(table, "header")), recipe);
    for (size_t c = 0; c < count && status == MBOPT_OK; c++)
        status = read_column(json_array_get(columns, c), names, *recipe);
    return status == MBOPT_OK && (*recipe)->features != features ? reject() : status;
}
