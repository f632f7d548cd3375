/* The safetensors container: an 8-byte length, a JSON header and the tensors' bytes. Ours also
 * hold a checksum of the whole file. Messages leave it to the caller to name the file. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "mbopt.h"

typedef enum {
    MBOPT_TENSOR_F32,
    MBOPT_TENSOR_I64,
    MBOPT_TENSOR_F64,
    MBOPT_TENSOR_I32,
    MBOPT_TENSOR_U8,
    MBOPT_TENSOR_BF16
} mbopt_tensor_type;

size_t mbopt_tensor_type_bytes(mbopt_tensor_type type);

typedef struct {
    const char *name;
    mbopt_tensor_type type;
    int rank; /* 1 or 2 */
    int64_t shape[2];
    void *values; /* NULL leaves the tensor out */
} mbopt_tensor;

size_t mbopt_tensor_bytes(const mbopt_tensor *tensor);

/* `metadata` is an object of strings. List wider types first, to keep every tensor aligned. */
mbopt_status mbopt_safetensors_write(FILE *stream, json_t *metadata, const mbopt_tensor *tensors,
                                     int count);

/* What comes before the tensors, for a caller who writes those and needs no checksum. It leaves out
 * the tensors of rank 0. The byte `aligned` past its end, a multiple of 4, starts a cache line. The
 * caller frees *head, even after a failure. */
mbopt_status mbopt_safetensors_make_head(json_t *metadata, const mbopt_tensor *tensors, int count,
                                         int64_t aligned, char **head, size_t *bytes);

/* Start from zero, and release with mbopt_safetensors_free(), even after a failure. */
typedef struct {
    char *bytes; /* the file so far */
    size_t size, tensors_start;
    json_t *header, *metadata; /* a file may have no metadata */
} mbopt_safetensors;

/* Reading has two stages, so that a foreign file is refused before its tensors are read. Memory
 * grows with what the file holds, not with what it promises. The second checks the checksum. */
mbopt_status mbopt_safetensors_read_header(FILE *stream, mbopt_safetensors *file);
mbopt_status mbopt_safetensors_read_tensors(FILE *stream, mbopt_safetensors *file);

/* For a file that is mapped, in place of both: the caller has set `bytes` and `size`, and releases
 * only `header`. */
mbopt_status mbopt_safetensors_view(mbopt_safetensors *file);

/* The extent of a tensor along one axis; 0 if it has no such axis or is missing. */
int64_t mbopt_safetensors_extent(const mbopt_safetensors *file, const char *name, int axis);

/* False if the tensor is missing, or has none of the types above. */
bool mbopt_safetensors_type(const mbopt_safetensors *file, const char *name,
                            mbopt_tensor_type *type);

/* Points into the file, at its tensor of that name, if that has the same type and shape. */
mbopt_status mbopt_safetensors_find(const mbopt_safetensors *file, const mbopt_tensor *tensor,
                                    void **values);

/* The same, but fills tensor->values. */
mbopt_status mbopt_safetensors_copy(const mbopt_safetensors *file, const mbopt_tensor *tensor);

void mbopt_safetensors_free(mbopt_safetensors *file);
