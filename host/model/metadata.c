#include "model/metadata.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/number.h"
#include "core/option_value.h"
#include "math/loss.h"
#include "model/json_text.h"
#include "model/recipe_json.h"

/* Raise it only for a change that would make an older release predict wrongly. Added keys,
 * options and tensors need no new version, since readers skip those they do not know. */
enum { FORMAT_VERSION = 1 };

static const char hex_digits[] = "0123456789abcdef";

/* ---- Writing ---- */

/* safetensors allows only strings, so structured values are JSON inside a string. Takes `value`. */
static json_t *as_text(json_t *value, int failed)
{
    /* Not json_dumps, which leaves out part of a key if its buffer cannot grow. */
    const size_t flags = JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(FLT_DECIMAL_DIG);
    const size_t bytes = failed ? 0 : json_dumpb(value, NULL, 0, flags);
    char *text = bytes ? malloc(bytes) : NULL;
    const bool written = text && json_dumpb(value, text, bytes, flags) == bytes;
    json_t *string = written ? json_stringn(text, bytes) : NULL;
    free(text);
    json_decref(value);
    return string;
}

static json_t *write_options(const mbopt_options *options)
{
    json_t *object = json_object();
    int failed = 0;
    for (const mbopt_option *option = mbopt_option_table; option->info.name; option++) {
        char room[MBOPT_OPTION_TEXT_BYTES];
        const char *text = mbopt_option_format(option, options, room);
        if (!option->placement)
            failed |= json_object_set_new(object, option->info.name, json_string(text));
    }
    return as_text(object, failed);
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

static json_t *write_names(char *const *names, int count)
{
    json_t *array = json_array();
    int failed = 0;
    for (int i = 0; i < count; i++)
        failed |= json_array_append_new(array, write_name(names[i]));
    return as_text(array, failed);
}

json_t *mbopt_metadata_write(const mbopt_model *model)
{
    const mbopt_recipe *recipe = model->recipe;
    /* clang-format off */
    return json_pack("{so so so so so so so so so}",
                     "mbopt_format", json_sprintf("%d", FORMAT_VERSION),
                     "options", write_options(&model->options),
                     "requested", write_options(&model->requested),
                     "classes", write_names(model->classes.names, model->classes.count),
                     "feature_names", recipe ? write_names(recipe->feature_names, recipe->features)
                                             : write_names(NULL, 0),
                     "table", as_text(mbopt_recipe_to_json(recipe), 0),
                     "index_base", json_sprintf("%d", model->index_base),
                     "rows", json_sprintf("%" PRId64, model->rows),
                     "fingerprint", json_sprintf("%" PRIu32, model->fingerprint));
    /* clang-format on */
}

/* ---- Reading ---- */

#define bad_key(key) mbopt_fail(MBOPT_ERR_DATA, "its metadata has no valid '%s'", key)

static const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static mbopt_status parse_text(const json_t *object, const char *key, json_t **value)
{
    const char *text = text_of(object, key);
    return mbopt_json_parse(text, strlen(text), value, NULL);
}

/* A whole number from 0 to `most`, or else -1. */
static int64_t read_count(const json_t *metadata, const char *key, int64_t most)
{
    const char *text = text_of(metadata, key), *end = text + strlen(text);
    double value;
    const bool valid = mbopt_parse_double(text, end, &value) == end && value >= 0 &&
                       value <= (double)most && value == floor(value);
    return valid ? (int64_t)value : -1;
}

mbopt_status mbopt_metadata_check_format(const json_t *metadata)
{
    if (!json_object_get(metadata, "mbopt_format"))
        return mbopt_fail(MBOPT_ERR_DATA, "it is a safetensors file, but not one of mbopt's");
    const int64_t version = read_count(metadata, "mbopt_format", INT32_MAX);
    if (version > FORMAT_VERSION)
        return mbopt_fail(MBOPT_ERR_DATA,
                          "it is in format %" PRId64 ", and mbopt %s reads up to format %d; "
                          "use a newer release",
                          version, mbopt_version(), FORMAT_VERSION);
    return version < 1 ? bad_key("mbopt_format") : MBOPT_OK;
}

/* Ranges bind what a user asks for, not what the trainer derived, so only the one number that
 * evaluation relies on is held to its range. */
static mbopt_status read_options(const json_t *object, const char *key, mbopt_options *options)
{
    if (!json_object_get(object, "loss"))
        return bad_key(key);
    *options = MBOPT_OPTIONS_INIT;
    mbopt_status status = MBOPT_OK;
    for (const mbopt_option *option = mbopt_option_table; option->info.name; option++)
        if (status == MBOPT_OK && !option->placement && json_object_get(object, option->info.name))
            status = mbopt_option_parse(option, text_of(object, option->info.name), options);
    if (status == MBOPT_OK)
        status = mbopt_option_check_range(mbopt_option_find("delta"), options);
    if (status != MBOPT_OK)
        return mbopt_fail(MBOPT_ERR_DATA, "it has an option that this release cannot use: %s",
                          mbopt_last_error());
    return MBOPT_OK;
}

/* A model without one stands for the options that it used. */
static mbopt_status read_request(const json_t *metadata, mbopt_model *model)
{
    model->requested = model->options;
    if (!json_object_get(metadata, "requested"))
        return MBOPT_OK;
    json_t *object;
    mbopt_status status = parse_text(metadata, "requested", &object);
    if (status == MBOPT_OK)
        status = read_options(object, "requested", &model->requested);
    model->requested.class_weight = model->class_weight;
    json_decref(object);
    const bool agrees = model->requested.loss == model->options.loss;
    return status == MBOPT_OK && !agrees ? bad_key("requested") : status;
}

static bool decode_hex(char *text)
{
    const size_t digits = strlen(text);
    if (digits == 0 || digits % 2 || strspn(text, hex_digits) != digits)
        return false;
    for (size_t i = 0; i < digits / 2; i++)
        text[i] = (char)strtol((char[]){text[2 * i], text[2 * i + 1], '\0'}, NULL, 16);
    text[digits / 2] = '\0';
    return true;
}

static mbopt_status read_classes(const json_t *array, mbopt_model *model)
{
    if (!json_is_array(array))
        return bad_key("classes");
    const size_t count = json_array_size(array);
    const bool classifies = mbopt_loss_classifies(model->options.loss);
    if ((classifies ? count < 2 : count > 0) || model->outputs != mbopt_outputs_for((int64_t)count))
        return mbopt_fail(MBOPT_ERR_DATA, "its %zu classes do not suit its loss and %d outputs",
                          count, model->outputs);
    if (!classifies)
        return MBOPT_OK;

    char **names = model->classes.names = calloc(count, sizeof *names);
    if (!names)
        return mbopt_fail(MBOPT_ERR_MEMORY, "no memory for its classes");
    model->classes.count = (int)count;
    for (size_t i = 0; i < count; i++) {
        const json_t *name = json_array_get(array, i);
        names[i] = strdup(json_is_string(name) ? json_string_value(name) : text_of(name, "hex"));
        if (!names[i])
            return mbopt_fail(MBOPT_ERR_MEMORY, "no memory for its classes");
        if (!json_is_string(name) && !decode_hex(names[i]))
            return bad_key("classes");
    }
    return MBOPT_OK;
}

static mbopt_status read_recipe(const json_t *metadata, mbopt_model *model)
{
    if (!json_object_get(metadata, "table"))
        return MBOPT_OK;
    json_t *table, *names = NULL;
    mbopt_status status = parse_text(metadata, "table", &table);
    if (status == MBOPT_OK)
        status = parse_text(metadata, "feature_names", &names);
    if (status == MBOPT_OK && !json_is_null(table))
        status = mbopt_recipe_from_json(table, names, model->features, &model->recipe);
    json_decref(table);
    json_decref(names);
    return status;
}

mbopt_status mbopt_metadata_read(const json_t *metadata, mbopt_model *model)
{
    const int64_t fingerprint = read_count(metadata, "fingerprint", UINT32_MAX);
    model->fingerprint = (uint32_t)fingerprint;
    model->index_base = (int)read_count(metadata, "index_base", 1);
    model->rows = read_count(metadata, "rows", INT64_MAX / 2);
    if (fingerprint < 0)
        return bad_key("fingerprint");
    if (model->index_base < 0)
        return bad_key("index_base");
    if (model->rows < 0)
        return bad_key("rows");

    json_t *options, *classes = NULL;
    mbopt_status status = parse_text(metadata, "options", &options);
    if (status == MBOPT_OK)
        status = read_options(options, "options", &model->options);
    if (status == MBOPT_OK)
        status = mbopt_model_keep_text(model, &model->options);
    if (status == MBOPT_OK)
        status = parse_text(metadata, "classes", &classes);
    if (status == MBOPT_OK)
        status = read_classes(classes, model);
    if (status == MBOPT_OK)
        status = read_request(metadata, model);
    json_decref(options);
    json_decref(classes);
    return status == MBOPT_OK ? read_recipe(metadata, model) : status;
}
