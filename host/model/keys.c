#include "model/keys.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/number.h"
#include "data/printable.h"
#include "model/json_text.h"
#include "model/recipe_json.h"

json_t *mbopt_key_of_json(json_t *value, int failed, int digits)
{
    /* Not json_dumps, which leaves out part of a key if its buffer cannot grow. */
    const size_t flags = JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(digits);
    const size_t bytes = failed ? 0 : json_dumpb(value, NULL, 0, flags);
    char *text = bytes ? malloc(bytes) : NULL;
    const bool written = text && json_dumpb(value, text, bytes, flags) == bytes;
    json_t *string = written ? json_stringn(text, bytes) : NULL;
    free(text);
    json_decref(value);
    return string;
}

/* JSON holds only UTF-8, so any other name is kept as {"hex": its bytes}. */
static json_t *write_name(const char *name)
{
    const size_t length = strlen(name);
    if (mbopt_is_utf8(name, length))
        return json_string(name);
    char *hex = calloc(length + 1, 2);
    if (!hex)
        return NULL;
    for (size_t i = 0; i < length; i++)
        snprintf(hex + 2 * i, 3, "%02x", (unsigned char)name[i]);
    json_t *value = json_pack("{ss}", "hex", hex);
    free(hex);
    return value;
}

json_t *mbopt_key_of_names(char *const *names, int count)
{
    json_t *array = json_array();
    int failed = 0;
    for (int i = 0; i < count; i++)
        failed |= json_array_append_new(array, write_name(names[i]));
    return mbopt_key_of_json(array, failed, 0);
}

json_t *mbopt_key_of_table(const mbopt_recipe *recipe)
{
    return mbopt_key_of_json(mbopt_recipe_to_json(recipe), 0, FLT_DECIMAL_DIG);
}

json_t *mbopt_key_of_feature_names(const mbopt_recipe *recipe)
{
    return recipe ? mbopt_key_of_names(recipe->feature_names, recipe->features)
                  : mbopt_key_of_names(NULL, 0);
}

const char *mbopt_key_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

mbopt_status mbopt_key_parse(const json_t *object, const char *key, json_t **value)
{
    const char *text = mbopt_key_text(object, key);
    return mbopt_json_parse(text, strlen(text), value, NULL);
}

int64_t mbopt_key_count(const json_t *metadata, const char *key, int64_t most)
{
    const char *text = mbopt_key_text(metadata, key), *end = text + strlen(text);
    double value;
    const bool valid = mbopt_parse_double(text, end, &value) == end && value >= 0 &&
                       value <= (double)most && value == floor(value);
    return valid ? (int64_t)value : -1;
}

mbopt_status mbopt_keys_read_recipe(const json_t *metadata, int64_t features, mbopt_recipe **recipe)
{
    if (!json_object_get(metadata, "table"))
        return MBOPT_OK;
    json_t *table, *names = NULL;
    mbopt_status status = mbopt_key_parse(metadata, "table", &table);
    if (status == MBOPT_OK)
        status = mbopt_key_parse(metadata, "feature_names", &names);
    if (status == MBOPT_OK && !json_is_null(table))
        status = mbopt_recipe_from_json(table, names, features, recipe);
    json_decref(table);
    json_decref(names);
    return status;
}

mbopt_status mbopt_keys_check_version(const json_t *metadata, const char *key, int newest)
{
    const int64_t version = mbopt_key_count(metadata, key, INT32_MAX);
    if (version > newest)
        return mbopt_fail(MBOPT_ERR_DATA,
                          "it is in format %" PRId64 ", and mbopt %s reads up to format %d; "
                          "use a newer release",
                          version, mbopt_version(), newest);
    return version < 1 ? mbopt_key_reject(key) : MBOPT_OK;
}
