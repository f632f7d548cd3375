#include "input/converted/header.h"

#include <string.h>

#include "data/labels.h"
#include "model/keys.h"

/* Raise it only for a change that an older release would misread. */
enum { FORMAT_VERSION = 1 };

static const char *const part_names[MBOPT_PARTS] = {"starts", "labels", "weights", "columns",
                                                    "values"};

static const mbopt_tensor_type element_types[] = {[MBOPT_FLOAT32] = MBOPT_TENSOR_F32,
                                                  [MBOPT_UINT8] = MBOPT_TENSOR_U8,
                                                  [MBOPT_BFLOAT16] = MBOPT_TENSOR_BF16};

void mbopt_contents_list(const mbopt_contents *contents, const mbopt_data *data,
                         mbopt_tensor tensors[MBOPT_PARTS])
{
    const mbopt_form form = contents->form;
    const int64_t rows = contents->rows;
    const bool has_values = data->labels && mbopt_labels_overflowed(data->labels);
    const mbopt_tensor listed[MBOPT_PARTS] = {
        {NULL, MBOPT_TENSOR_I64, form.is_sparse, .shape = {rows + 1}},
        {NULL, has_values ? MBOPT_TENSOR_F32 : MBOPT_TENSOR_I32, contents->has_labels,
         .shape = {rows}},
        {NULL, MBOPT_TENSOR_F32, contents->has_weights, .shape = {rows}},
        {NULL, MBOPT_TENSOR_I32, form.is_sparse, .shape = {contents->entries}},
        form.is_sparse
            ? (mbopt_tensor){NULL, MBOPT_TENSOR_F32, 1, .shape = {contents->entries}}
            : (mbopt_tensor){NULL, element_types[form.element], 2, .shape = {rows, form.features}}};
    for (int part = 0; part < MBOPT_PARTS; part++) {
        tensors[part] = listed[part];
        tensors[part].name = part_names[part];
    }
}

/* ---- Writing ---- */

static int append_label(const mbopt_label *label, json_t *names, json_t *places)
{
    return json_array_append_new(names, label->spelling ? json_string(label->spelling)
                                                        : json_real(label->number)) |
           json_array_append_new(places, json_integer(label->place));
}

static json_t *write_labels(const mbopt_labels *labels)
{
    if (!labels)
        return mbopt_key_of_json(json_null(), 0, 0);
    json_t *names = json_array(), *places = json_array();
    int failed = 0;
    for (int id = 0; id < labels->distinct_count; id++)
        failed |= append_label(&labels->distinct[id], names, places);
    if (mbopt_labels_overflowed(labels) && labels->first_unfit.place)
        failed |= append_label(&labels->first_unfit, names, places);
    json_t *object = json_pack("{so so ss sI}", "names", names, "places", places, "unit",
                               labels->unit, "first_missing", (json_int_t)labels->first_missing);
    return mbopt_key_of_json(object, failed || !object, 0);
}

json_t *mbopt_contents_write(const mbopt_contents *contents, const mbopt_data *data)
{
    /* clang-format off */
    return json_pack("{so so so so so so so so so}",
                     "mbopt_data_format", json_sprintf("%d", FORMAT_VERSION),
                     "rows", json_sprintf("%" PRId64, contents->rows),
                     "features", json_sprintf("%" PRId64, contents->form.features),
                     "index_base", json_sprintf("%d", data->index_base),
                     "indexed", json_sprintf("%d", contents->is_indexed),
                     "filled", json_sprintf("%d", contents->has_fills),
                     "feature_names", mbopt_key_of_feature_names(data->recipe),
                     "table", mbopt_key_of_table(data->recipe),
                     "labels", write_labels(data->labels));
    /* clang-format on */
}

/* ---- Reading ---- */

static mbopt_status check_format(const json_t *metadata)
{
    if (json_object_get(metadata, "mbopt_format"))
        return mbopt_fail(MBOPT_ERR_DATA, "it is a model, not data");
    if (!json_object_get(metadata, "mbopt_data_format"))
        return mbopt_fail(MBOPT_ERR_DATA, "it is a safetensors file, but not from mbopt convert");
    return mbopt_keys_check_version(metadata, "mbopt_data_format", FORMAT_VERSION);
}

/* They are added as a reader would add them, which checks them and rebuilds the rest. */
static mbopt_status add_labels(const json_t *names, const json_t *places, mbopt_labels *labels)
{
    for (size_t i = 0; i < json_array_size(names); i++) {
        const json_t *name = json_array_get(names, i);
        const int64_t place = json_integer_value(json_array_get(places, i));
        if (place < 1 || !(json_is_number(name) || json_string_length(name)))
            return mbopt_key_reject("labels");
        const mbopt_status status =
            json_is_string(name) ? mbopt_labels_add_spelt(labels, json_string_value(name),
                                                          json_string_length(name), place)
                                 : mbopt_labels_add_number(labels, json_number_value(name), place);
        labels->count = 0;
        if (status != MBOPT_OK)
            return status;
        if ((size_t)labels->distinct_count <= i && !mbopt_labels_overflowed(labels))
            return mbopt_key_reject("labels");
    }
    return labels->distinct_count ? MBOPT_OK : mbopt_key_reject("labels");
}

static mbopt_status read_labels(const json_t *metadata, mbopt_data *data)
{
    json_t *object;
    mbopt_status status = mbopt_key_parse(metadata, "labels", &object);
    if (status != MBOPT_OK || json_is_null(object))
        return status;
    char source[600]; /* whose lines the places are */
    snprintf(source, sizeof source, "the source of %s", data->name);
    const bool has_rows = strcmp(mbopt_key_text(object, "unit"), "row") == 0;
    status = mbopt_labels_create(source, has_rows ? "row" : "line", &data->labels);
    if (status == MBOPT_OK) {
        data->labels->first_missing = json_integer_value(json_object_get(object, "first_missing"));
        const json_t *names = json_object_get(object, "names");
        if (json_array_size(names) || !data->labels->first_missing)
            status = add_labels(names, json_object_get(object, "places"), data->labels);
    }
    json_decref(object);
    return status;
}

static mbopt_status read_counts(const json_t *metadata, mbopt_contents *contents, mbopt_data *data)
{
    int64_t base, is_indexed, has_fills;
    const struct {
        const char *key;
        int64_t least, most, *value;
    } counts[] = {{"rows", 1, MBOPT_MAX_ROWS, &contents->rows},
                  {"features", 1, MBOPT_MAX_FEATURES, &contents->form.features},
                  {"index_base", 0, 1, &base},
                  {"indexed", 0, 1, &is_indexed},
                  {"filled", 0, 1, &has_fills}};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
        if ((*counts[i].value = mbopt_key_count(metadata, counts[i].key, counts[i].most)) <
            counts[i].least)
            return mbopt_key_reject(counts[i].key);
    data->index_base = (int)base;
    contents->is_indexed = is_indexed;
    contents->has_fills = has_fills;
    return MBOPT_OK;
}

static void read_form(const mbopt_safetensors *file, mbopt_contents *contents)
{
    mbopt_form *form = &contents->form;
    mbopt_tensor_type type;
    form->is_sparse = json_object_get(file->header, part_names[MBOPT_PART_STARTS]);
    contents->has_weights = json_object_get(file->header, part_names[MBOPT_PART_WEIGHTS]);
    contents->entries = mbopt_safetensors_extent(file, part_names[MBOPT_PART_COLUMNS], 0);
    if (form->is_sparse || !mbopt_safetensors_type(file, part_names[MBOPT_PART_VALUES], &type))
        return;
    for (size_t element = 0; element < sizeof element_types / sizeof *element_types; element++)
        if (element_types[element] == type)
            form->element = element;
}

static mbopt_status find_parts(const mbopt_safetensors *file, const mbopt_contents *contents,
                               const mbopt_data *data, const void *parts[MBOPT_PARTS])
{
    const int64_t values =
        contents->form.is_sparse ? contents->entries : contents->rows * contents->form.features;
    if ((size_t)values > file->size) /* so that sizes cannot wrap */
        return mbopt_fail(MBOPT_ERR_DATA, "it is damaged: it has fewer values than it promises");
    mbopt_tensor tensors[MBOPT_PARTS];
    mbopt_contents_list(contents, data, tensors);
    for (int part = 0; part < MBOPT_PARTS; part++) {
        mbopt_tensor *tensor = &tensors[part];
        const mbopt_status status =
            tensor->rank ? mbopt_safetensors_find(file, tensor, &tensor->values) : MBOPT_OK;
        if (status != MBOPT_OK)
            return status;
        if ((uintptr_t)tensor->values % mbopt_tensor_type_bytes(tensor->type))
            return mbopt_fail(MBOPT_ERR_DATA, "its tensor '%s' is not aligned", tensor->name);
        parts[part] = tensor->values;
    }
    return MBOPT_OK;
}

mbopt_status mbopt_contents_read(const mbopt_safetensors *file, mbopt_contents *contents,
                                 mbopt_data *data, const void *parts[MBOPT_PARTS])
{
    *contents = (mbopt_contents){0};
    mbopt_status status = check_format(file->metadata);
    if (status == MBOPT_OK)
        status = read_counts(file->metadata, contents, data);
    if (status == MBOPT_OK)
        status = mbopt_keys_read_recipe(file->metadata, contents->form.features, &data->recipe);
    if (status == MBOPT_OK)
        status = read_labels(file->metadata, data);
    if (status != MBOPT_OK)
        return status;
    contents->has_labels = mbopt_labels_are_complete(data->labels);
    read_form(file, contents);
    return find_parts(file, contents, data, parts);
}
