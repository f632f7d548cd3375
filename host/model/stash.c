#include "model/stash.h"

#include <stdlib.h>
#include <string.h>

#include "core/error.h"

#define PREFIX "resume."

enum { PREFIX_BYTES = sizeof PREFIX - 1 };

static mbopt_status add(mbopt_stash *stash, const char *name, mbopt_tensor_type type, int64_t count,
                        const void *values)
{
    if (!stash->tensors)
        stash->tensors = calloc(MBOPT_STASH_ROOM, sizeof *stash->tensors);
    if (stash->count == MBOPT_STASH_ROOM)
        return mbopt_fail(MBOPT_ERR_DATA, "it has over %d tensors for resuming", MBOPT_STASH_ROOM);
    /* The name follows the values, in the same block. */
    const size_t bytes = count * mbopt_tensor_type_bytes(type);
    char *block = stash->tensors ? malloc(bytes + sizeof PREFIX + strlen(name)) : NULL;
    if (!block)
        return mbopt_fail(MBOPT_ERR_MEMORY, "no memory for %zu bytes of a run's state", bytes);
    memcpy(block, values, bytes);
    strcpy(stpcpy(block + bytes, PREFIX), name);
    stash->tensors[stash->count++] = (mbopt_tensor){block + bytes, type, 1, {count}, block};
    return MBOPT_OK;
}

mbopt_status mbopt_stash_put(mbopt_stash *stash, const mbopt_item *items)
{
    mbopt_status status = MBOPT_OK;
    for (const mbopt_item *item = items; !status && item->name; item++) {
        const int32_t flag = item->is_flag && *(const bool *)item->values;
        if (item->count)
            status = add(stash, item->name, item->type, item->count,
                         item->is_flag ? &flag : item->values);
    }
    return status;
}

static const mbopt_tensor *find(const mbopt_stash *stash, const char *name)
{
    for (int i = 0; i < stash->count; i++)
        if (strcmp(stash->tensors[i].name + PREFIX_BYTES, name) == 0)
            return &stash->tensors[i];
    return NULL;
}

bool mbopt_stash_has(const mbopt_stash *stash, const char *name)
{
    return find(stash, name);
}

mbopt_status mbopt_stash_get(mbopt_stash *stash, const mbopt_item *items)
{
    for (const mbopt_item *item = items; item->name; item++) {
        const mbopt_tensor *held = find(stash, item->name);
        if (item->count && (!held || held->type != item->type || held->shape[0] != item->count))
            return mbopt_stash_refuse(item->name);
    }
    for (const mbopt_item *item = items; item->name; item++) {
        const mbopt_tensor *held = item->count ? find(stash, item->name) : NULL;
        if (held && item->is_flag)
            *(bool *)item->values = *(const int32_t *)held->values != 0;
        else if (held)
            memcpy(item->values, held->values, item->count * mbopt_tensor_type_bytes(held->type));
    }
    return MBOPT_OK;
}

mbopt_status mbopt_stash_read(const mbopt_safetensors *file, mbopt_stash *stash)
{
    size_t room = file->size; /* or tensors that overlap could ask for many times as much */
    mbopt_status status = MBOPT_OK;
    for (void *at = json_object_iter(file->header); !status && at;
         at = json_object_iter_next(file->header, at)) {
        mbopt_tensor tensor = {json_object_iter_key(at), .rank = 1};
        if (strncmp(tensor.name, PREFIX, PREFIX_BYTES) != 0 ||
            !mbopt_safetensors_type(file, tensor.name, &tensor.type) ||
            mbopt_tensor_type_bytes(tensor.type) < sizeof(float))
            continue;
        const size_t width = mbopt_tensor_type_bytes(tensor.type);
        tensor.shape[0] = mbopt_safetensors_extent(file, tensor.name, 0);
        if ((size_t)tensor.shape[0] > room / width)
            return mbopt_fail(MBOPT_ERR_DATA, "its tensors for resuming are longer than it is");
        room -= tensor.shape[0] * width;
        status = mbopt_safetensors_find(file, &tensor, &tensor.values);
        if (!status)
            status =
                add(stash, tensor.name + PREFIX_BYTES, tensor.type, tensor.shape[0], tensor.values);
    }
    return status;
}

void mbopt_stash_clear(mbopt_stash *stash)
{
    for (int i = 0; i < stash->count; i++)
        free(stash->tensors[i].values);
    free(stash->tensors);
    *stash = (mbopt_stash){0};
}
