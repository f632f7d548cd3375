/* Saves and loads models. docs/model-files.md describes the format. */
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#include "atomic_file.h"
#include "core/error.h"
#include "model/metadata.h"
#include "model/safetensors.h"

enum { TENSOR_COUNT = 8 };

static void list_tensors(const mbopt_model *model, int64_t *step, mbopt_tensor list[TENSOR_COUNT])
{
    const int64_t outputs = model->outputs, features = model->features;
    const mbopt_tensor tensors[TENSOR_COUNT] = {
        {"step", MBOPT_TENSOR_I64, 1, {1}, step},
        {"weights", MBOPT_TENSOR_F32, 2, {outputs, features}, model->weights},
        {"intercept", MBOPT_TENSOR_F32, 1, {outputs}, model->intercept},
        {"shift", MBOPT_TENSOR_F32, 1, {features}, model->shift},
        {"scale", MBOPT_TENSOR_F32, 1, {features}, model->scale},
        {"trained", MBOPT_TENSOR_F32, 2, {outputs, features + 1}, model->trained},
        {"velocity", MBOPT_TENSOR_F32, 2, {outputs, features + 1}, model->velocity},
        {"squares", MBOPT_TENSOR_F32, 2, {outputs, features + 1}, model->squares},
    };
    memcpy(list, tensors, sizeof tensors);
}

/* Appends the tensors whose elements have that many bytes. Returns the new end. */
static mbopt_tensor *append_of_width(mbopt_tensor *end, size_t width, const mbopt_tensor *tensors,
                                     int count)
{
    for (int i = 0; i < count; i++)
        if (mbopt_tensor_type_bytes(tensors[i].type) == width)
            *end++ = tensors[i];
    return end;
}

static mbopt_status write_model(FILE *stream, const mbopt_model *model)
{
    int64_t step = model->steps;
    mbopt_tensor own[TENSOR_COUNT], all[TENSOR_COUNT + MBOPT_STASH_ROOM], *end = all;
    list_tensors(model, &step, own);
    for (size_t width = sizeof(int64_t); width >= sizeof(float); width /= 2) {
        end = append_of_width(end, width, own, TENSOR_COUNT);
        end = append_of_width(end, width, model->stash.tensors, model->stash.count);
    }
    json_t *metadata = mbopt_metadata_write(model);
    if (!metadata)
        return mbopt_fail(MBOPT_ERR_MEMORY, "no memory for its metadata");
    const mbopt_status status = mbopt_safetensors_write(stream, metadata, all, (int)(end - all));
    json_decref(metadata);
    return status;
}

mbopt_status mbopt_model_save(const mbopt_model *model, const char *path)
{
    if (!model || !path)
        return mbopt_fail(MBOPT_ERR_USAGE, "mbopt_model_save needs a model and a path");
    mbopt_atomic_file file;
    mbopt_status status = mbopt_file_status(mbopt_atomic_open(&file, path));
    if (status == MBOPT_OK)
        status = write_model(file.stream, model);
    if (status == MBOPT_OK)
        status = mbopt_file_status(mbopt_atomic_commit(&file));
    mbopt_atomic_discard(&file);
    if (status != MBOPT_OK)
        mbopt_set_error("cannot write %s: %s", path, mbopt_last_error());
    return status;
}

/* The shape is held to the file's size before anything is allocated for it. */
static mbopt_status create_model(const mbopt_safetensors *file, mbopt_model **model)
{
    const int64_t outputs = mbopt_safetensors_extent(file, "weights", 0);
    const int64_t features = mbopt_safetensors_extent(file, "weights", 1);
    if (outputs < 1 || outputs > INT_MAX || features < 0 || features > MBOPT_MAX_FEATURES ||
        (size_t)(outputs * (features + 1)) > file->size / sizeof(float))
        return mbopt_fail(MBOPT_ERR_DATA, "its tensor 'weights' is missing or has a bad shape");
    return mbopt_model_create(features, (int)outputs, mbopt_safetensors_extent(file, "velocity", 0),
                              mbopt_safetensors_extent(file, "squares", 0), model);
}

static bool all_finite(const float *values, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return false;
    return true;
}

static mbopt_status copy_tensors(const mbopt_safetensors *file, mbopt_model *model)
{
    mbopt_tensor tensors[TENSOR_COUNT];
    list_tensors(model, &model->steps, tensors);
    for (int i = 0; i < TENSOR_COUNT; i++) {
        const mbopt_status status =
            tensors[i].values ? mbopt_safetensors_copy(file, &tensors[i]) : MBOPT_OK;
        if (status != MBOPT_OK)
            return status;
    }
    if (model->steps < 0)
        return mbopt_fail(MBOPT_ERR_DATA, "its step is negative");
    if (!all_finite(model->weights, model->outputs * model->features) ||
        !all_finite(model->intercept, model->outputs))
        return mbopt_fail(MBOPT_ERR_DATA, "one of its weights is not finite");
    mbopt_model_find_origins(model);
    return MBOPT_OK;
}

static mbopt_status read_model(FILE *stream, mbopt_model **model)
{
    mbopt_safetensors file = {0};
    mbopt_status status = mbopt_safetensors_read_header(stream, &file);
    if (status == MBOPT_OK)
        status = mbopt_metadata_check_format(file.metadata);
    if (status == MBOPT_OK)
        status = mbopt_safetensors_read_tensors(stream, &file);
    if (status == MBOPT_OK)
        status = create_model(&file, model);
    if (status == MBOPT_OK)
        status = copy_tensors(&file, *model);
    if (status == MBOPT_OK)
        status = mbopt_metadata_read(file.metadata, *model);
    if (status == MBOPT_OK)
        status = mbopt_stash_read(&file, &(*model)->stash);
    mbopt_safetensors_free(&file);
    return status;
}

mbopt_status mbopt_model_load(const char *path, mbopt_model **model)
{
    if (model)
        *model = NULL;
    if (!model || !path)
        return mbopt_fail(MBOPT_ERR_USAGE, "mbopt_model_load needs a path and a place for a model");
    FILE *stream = fopen(path, "re");
    const mbopt_status status = stream ? read_model(stream, model) : mbopt_file_status(errno);
    if (stream)
        fclose(stream);
    if (status != MBOPT_OK) {
        mbopt_model_free(*model);
        *model = NULL;
        mbopt_set_error("cannot load %s: %s", path, mbopt_last_error());
    }
    return status;
}
