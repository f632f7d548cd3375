#include "model/metadata.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/option_value.h"
#include "math/loss.h"
#include "model/keys.h"

/* Raise it only for a change that would make an older release predict wrongly. Added keys,
 * options and tensors need no new version, since readers skip those they do not know. */
enum { FORMAT_VERSION = 1 };

static const char hex_digits[] = "0123456789abcdef";

/* ---- Writing ---- */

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
    return mbopt_key_of_json(object, failed, 0);
}

json_t *mbopt_metadata_write(const mbopt_model *model)
{
    const mbopt_recipe *recipe = model->recipe;
    /* clang-format off */
    return json_pack("{so so so so so so so so so}",
                     "mbopt_format", json_sprintf("%d", FORMAT_VERSION),
                     "options", write_options(&model->options),
                     "requested", write_options(&model->requested),
                     "classes", mbopt_key_of_names(model->classes.names, model->classes.count),
                     "feature_names", mbopt_key_of_feature_names(recipe),
                     "table", mbopt_key_of_table(recipe),
                     "index_base", json_sprintf("%d", model->index_base),
                     "rows", json_sprintf("%" PRId64, model->rows),
                     "fingerprint", json_sprintf("%" PRIu32, model->fingerprint));
    /* clang-format on */
}

/* ---- Reading ---- */

mbopt_status mbopt_metadata_check_format(const json_t *metadata)
{
    if (!json_object_get(metadata, "mbopt_format"))
        return mbopt_fail(MBOPT_ERR_DATA, "it is a safetensors file, but not one of mbopt's");
    return mbopt_keys_check_version(metadata, "mbopt_format", FORMAT_VERSION);
}

/* Ranges bind what a user asks for, not what the trainer derived, so only the one number that
 * evaluation relies on is held to its range. */
static mbopt_status read_options(const json_t *object, const char *key, mbopt_options *options)
{
    if (!json_object_get(object, "loss"))
        return mbopt_key_reject(key);
    *options = MBOPT_OPTIONS_INIT;
    mbopt_status status = MBOPT_OK;
    for (const mbopt_option *option = mbopt_option_table; option->info.name; option++)
        if (status == MBOPT_OK && !option->placement && json_object_get(object, option->info.name))
            status = mbopt_option_parse(option, mbopt_key_text(object, option->info.name), options);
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
    mbopt_status status = mbopt_key_parse(metadata, "requested", &object);
    if (status == MBOPT_OK)
        status = read_options(object, "requested", &model->requested);
    model->requested.class_weight = model->class_weight;
    json_decref(object);
    const bool agrees = model->requested.loss == model->options.loss;
    return status == MBOPT_OK && !agrees ? mbopt_key_reject("requested") : status;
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
        return mbopt_key_reject("classes");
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
        names[i] =
            strdup(json_is_string(name) ? json_string_value(name) : mbopt_key_text(name, "hex"));
        if (!names[i])
            return mbopt_fail(MBOPT_ERR_MEMORY, "no memory for its classes");
        if (!json_is_string(name) && !decode_hex(names[i]))
            return mbopt_key_reject("classes");
    }
    return MBOPT_OK;
}

mbopt_status mbopt_metadata_read(const json_t *metadata, mbopt_model *model)
{
    const int64_t fingerprint = mbopt_key_count(metadata, "fingerprint", UINT32_MAX);
    model->fingerprint = (uint32_t)fingerprint;
    model->index_base = (int)mbopt_key_count(metadata, "index_base", 1);
    model->rows = mbopt_key_count(metadata, "rows", INT64_MAX / 2);
    if (fingerprint < 0)
        return mbopt_key_reject("fingerprint");
    if (model->index_base < 0)
        return mbopt_key_reject("index_base");
    if (model->rows < 0)
        return mbopt_key_reject("rows");

    json_t *options, *classes = NULL;
    mbopt_status status = mbopt_key_parse(metadata, "options", &options);
    if (status == MBOPT_OK)
        status = read_options(options, "options", &model->options);
    if (status == MBOPT_OK)
        status = mbopt_model_keep_text(model, &model->options);
    if (status == MBOPT_OK)
        status = mbopt_key_parse(metadata, "classes", &classes);
    if (status == MBOPT_OK)
        status = read_classes(classes, model);
    if (status == MBOPT_OK)
        status = read_request(metadata, model);
    json_decref(options);
    json_decref(classes);
    return status == MBOPT_OK ? mbopt_keys_read_recipe(metadata, model->features, &model->recipe)
                              : status;
}
