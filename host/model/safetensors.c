#include "model/safetensors.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "core/error.h"
#include "math/inline.h"
#include "model/json_text.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "tensors are stored as they lie");

#define METADATA_KEY "__metadata__"
#define CHECKSUM_KEY "checksum"
#define BLANK_CHECKSUM "00000000"

enum {
    LENGTH_BYTES = sizeof(uint64_t),
    MAX_HEADER_BYTES = 100000000, /* the format's own limit */
    CHECKSUM_DIGITS = sizeof BLANK_CHECKSUM - 1,
    CACHE_LINE_BYTES = 64,
    FIRST_READ_BYTES = 1 << 16
};

static const struct {
    const char *name;
    size_t bytes;
} types[] = {[MBOPT_TENSOR_F32] = {"F32", 4}, [MBOPT_TENSOR_I64] = {"I64", 8},
             [MBOPT_TENSOR_F64] = {"F64", 8}, [MBOPT_TENSOR_I32] = {"I32", 4},
             [MBOPT_TENSOR_U8] = {"U8", 1},   [MBOPT_TENSOR_BF16] = {"BF16", 2}};

size_t mbopt_tensor_type_bytes(mbopt_tensor_type type)
{
    return types[type].bytes;
}

size_t mbopt_tensor_bytes(const mbopt_tensor *tensor)
{
    return types[tensor->type].bytes * tensor->shape[0] * (tensor->rank > 1 ? tensor->shape[1] : 1);
}

static json_t *describe(const mbopt_tensor *tensor, json_int_t start)
{
    json_t *shape = json_pack(tensor->rank > 1 ? "[II]" : "[I]", (json_int_t)tensor->shape[0],
                              (json_int_t)tensor->shape[1]);
    return json_pack("{ss so s[II]}", "dtype", types[tensor->type].name, "shape", shape,
                     "data_offsets", start, start + (json_int_t)mbopt_tensor_bytes(tensor));
}

/* The checksum covers the whole file, with its own digits taken as zeros. Other strings in the
 * header cannot pass for its key, because their quotes are escaped. */
static char *find_checksum(char *head, size_t bytes)
{
    static const char key[] = "\"" CHECKSUM_KEY "\":\"";
    char *found = memmem(head, bytes - CHECKSUM_DIGITS, key, strlen(key));
    return found ? found + strlen(key) : NULL;
}

static void spell_checksum(uLong crc, char digits[CHECKSUM_DIGITS])
{
    char text[CHECKSUM_DIGITS + 1];
    snprintf(text, sizeof text, "%08x", (unsigned)crc);
    memcpy(digits, text, CHECKSUM_DIGITS);
}

/* ---- Writing ---- */

/* Tensors that are at hand have values, and get a checksum. */
static json_t *make_header(json_t *metadata, const mbopt_tensor *tensors, int count,
                           bool is_at_hand)
{
    json_t *header = is_at_hand ? json_pack("{s{ss}}", METADATA_KEY, CHECKSUM_KEY, BLANK_CHECKSUM)
                                : json_pack("{s{}}", METADATA_KEY);
    int failed = json_object_update(json_object_get(header, METADATA_KEY), metadata);
    json_int_t start = 0;
    for (const mbopt_tensor *tensor = tensors; tensor < tensors + count; tensor++) {
        if (is_at_hand ? !tensor->values : tensor->rank == 0)
            continue;
        failed |= json_object_set_new(header, tensor->name, describe(tensor, start));
        start += (json_int_t)mbopt_tensor_bytes(tensor);
    }
    if (!failed)
        return header;
    json_decref(header);
    return NULL;
}

/* The length and the header, padded with spaces so that it ends `before` a multiple of `unit`. */
static char *make_head(const json_t *header, int64_t before, int64_t unit, size_t *bytes)
{
    const size_t text_bytes = json_dumpb(header, NULL, 0, JSON_COMPACT);
    const uint64_t length =
        mbopt_round_up(LENGTH_BYTES + (int64_t)text_bytes + before, unit) - before - LENGTH_BYTES;
    *bytes = LENGTH_BYTES + length;
    char *head = text_bytes ? malloc(*bytes) : NULL;
    if (!head)
        return NULL;
    memcpy(head, &length, LENGTH_BYTES);
    memset(head + LENGTH_BYTES, ' ', length);
    if (json_dumpb(header, head + LENGTH_BYTES, text_bytes, JSON_COMPACT) == text_bytes)
        return head;
    free(head);
    return NULL;
}

static mbopt_status check_head(const char *head, size_t head_bytes)
{
    if (!head)
        return mbopt_fail(MBOPT_ERR_MEMORY, "no memory for its header");
    if (head_bytes - LENGTH_BYTES > MAX_HEADER_BYTES)
        return mbopt_fail(MBOPT_ERR_DATA, "its header would be over the %d bytes that fit",
                          MAX_HEADER_BYTES);
    return MBOPT_OK;
}

mbopt_status mbopt_safetensors_make_head(json_t *metadata, const mbopt_tensor *tensors, int count,
                                         int64_t aligned, char **head, size_t *bytes)
{
    json_t *header = make_header(metadata, tensors, count, false);
    *bytes = 0;
    *head = header ? make_head(header, aligned, CACHE_LINE_BYTES, bytes) : NULL;
    json_decref(header);
    return check_head(*head, *bytes);
}

static mbopt_status write_file(FILE *stream, char *head, size_t head_bytes,
                               const mbopt_tensor *tensors, int count)
{
    uLong crc = crc32_z(0, (const Bytef *)head, head_bytes);
    for (int i = 0; i < count; i++)
        if (tensors[i].values)
            crc = crc32_z(crc, tensors[i].values, mbopt_tensor_bytes(&tensors[i]));
    spell_checksum(crc, find_checksum(head, head_bytes));

    fwrite(head, 1, head_bytes, stream);
    for (int i = 0; i < count && !ferror(stream); i++)
        if (tensors[i].values)
            fwrite(tensors[i].values, 1, mbopt_tensor_bytes(&tensors[i]), stream);
    return ferror(stream) ? mbopt_fail(MBOPT_ERR_FILE, "%s", strerror(errno)) : MBOPT_OK;
}

mbopt_status mbopt_safetensors_write(FILE *stream, json_t *metadata, const mbopt_tensor *tensors,
                                     int count)
{
    size_t head_bytes = 0;
    json_t *header = make_header(metadata, tensors, count, true);
    char *head = header ? make_head(header, 0, LENGTH_BYTES, &head_bytes) : NULL;
    mbopt_status status = check_head(head, head_bytes);
    if (status == MBOPT_OK)
        status = write_file(stream, head, head_bytes, tensors, count);
    free(head);
    json_decref(header);
    return status;
}

/* ---- Reading ---- */

/* Reads until file->size is `goal`, or the file ends. A mapped file has no stream. */
static mbopt_status read_up_to(FILE *stream, mbopt_safetensors *file, size_t goal)
{
    while (stream && file->size < goal && !feof(stream)) {
        const size_t doubled = 2 * file->size + FIRST_READ_BYTES;
        const size_t room = doubled < goal ? doubled : goal;
        char *bytes = realloc(file->bytes, room);
        if (!bytes)
            return mbopt_fail(MBOPT_ERR_MEMORY, "no memory for %zu bytes of it", room);
        file->bytes = bytes;
        file->size += fread(bytes + file->size, 1, room - file->size, stream);
        if (ferror(stream))
            return mbopt_fail(MBOPT_ERR_FILE, "%s", strerror(errno));
    }
    return MBOPT_OK;
}

static mbopt_status read_promised(FILE *stream, mbopt_safetensors *file, size_t goal)
{
    const mbopt_status status = read_up_to(stream, file, goal);
    if (status == MBOPT_OK && file->size < goal)
        return mbopt_fail(MBOPT_ERR_DATA, "it is cut short: it has %zu bytes of at least %zu",
                          file->size, goal);
    return status;
}

mbopt_status mbopt_safetensors_read_header(FILE *stream, mbopt_safetensors *file)
{
    mbopt_status status = read_up_to(stream, file, LENGTH_BYTES + 1);
    if (status != MBOPT_OK)
        return status;
    if (file->size <= LENGTH_BYTES)
        return mbopt_fail(MBOPT_ERR_DATA, "it is empty or cut short: it has %zu bytes", file->size);
    uint64_t length;
    memcpy(&length, file->bytes, LENGTH_BYTES);
    if (length > MAX_HEADER_BYTES || file->bytes[LENGTH_BYTES] != '{')
        return mbopt_fail(MBOPT_ERR_DATA, "it is not a model: models are safetensors files, "
                                          "written by mbopt train");
    file->tensors_start = LENGTH_BYTES + length;
    status = read_promised(stream, file, file->tensors_start);
    if (status != MBOPT_OK)
        return status;
    size_t good_bytes;
    status = mbopt_json_parse(file->bytes + LENGTH_BYTES, length, &file->header, &good_bytes);
    if (status != MBOPT_OK)
        return status;
    if (!file->header)
        return mbopt_fail(MBOPT_ERR_DATA, "it is damaged: its header stops being JSON at byte %zu",
                          LENGTH_BYTES + good_bytes);
    file->metadata = json_object_get(file->header, METADATA_KEY);
    return MBOPT_OK;
}

/* 0 wherever the entry has no such item. */
static json_int_t item(const json_t *entry, const char *key, int index)
{
    return json_integer_value(json_array_get(json_object_get(entry, key), index));
}

static bool checksum_matches(mbopt_safetensors *file)
{
    char stored[CHECKSUM_DIGITS], computed[CHECKSUM_DIGITS];
    char *digits = find_checksum(file->bytes, file->tensors_start);
    if (!digits)
        return false;
    memcpy(stored, digits, CHECKSUM_DIGITS);
    memset(digits, '0', CHECKSUM_DIGITS);
    spell_checksum(crc32_z(0, (const Bytef *)file->bytes, file->size), computed);
    return memcmp(stored, computed, CHECKSUM_DIGITS) == 0;
}

static mbopt_status read_to_end(FILE *stream, mbopt_safetensors *file)
{
    int64_t end = 0;
    for (void *at = json_object_iter(file->header); at;
         at = json_object_iter_next(file->header, at))
        end = mbopt_max(end, item(json_object_iter_value(at), "data_offsets", 1));
    const mbopt_status status = read_promised(stream, file, file->tensors_start + (size_t)end);
    if (status != MBOPT_OK)
        return status;
    if (stream ? fgetc(stream) != EOF : file->size > file->tensors_start + (size_t)end)
        return mbopt_fail(MBOPT_ERR_DATA, "it is damaged: it goes on after its last tensor");
    return MBOPT_OK;
}

mbopt_status mbopt_safetensors_read_tensors(FILE *stream, mbopt_safetensors *file)
{
    const mbopt_status status = read_to_end(stream, file);
    if (status == MBOPT_OK && !checksum_matches(file))
        return mbopt_fail(MBOPT_ERR_DATA, "it is damaged: its checksum does not match");
    return status;
}

mbopt_status mbopt_safetensors_view(mbopt_safetensors *file)
{
    const mbopt_status status = mbopt_safetensors_read_header(NULL, file);
    return status == MBOPT_OK ? read_to_end(NULL, file) : status;
}

int64_t mbopt_safetensors_extent(const mbopt_safetensors *file, const char *name, int axis)
{
    return item(json_object_get(file->header, name), "shape", axis);
}

bool mbopt_safetensors_type(const mbopt_safetensors *file, const char *name,
                            mbopt_tensor_type *type)
{
    const json_t *entry = json_object_get(file->header, name);
    const char *word = json_string_value(json_object_get(entry, "dtype"));
    for (*type = 0; word && *type < sizeof types / sizeof *types; ++*type)
        if (strcmp(word, types[*type].name) == 0)
            return true;
    return false;
}

mbopt_status mbopt_safetensors_find(const mbopt_safetensors *file, const mbopt_tensor *tensor,
                                    void **values)
{
    const json_t *entry = json_object_get(file->header, tensor->name);
    const json_int_t start = item(entry, "data_offsets", 0);
    const size_t bytes = mbopt_tensor_bytes(tensor);
    const bool inside = start >= 0 && (size_t)start + bytes <= file->size - file->tensors_start;
    json_t *expected = inside ? describe(tensor, start) : NULL;
    if (inside && !expected)
        return mbopt_fail(MBOPT_ERR_MEMORY, "no memory to check its tensor '%s'", tensor->name);
    const bool matches = json_equal(entry, expected);
    json_decref(expected);
    if (!matches)
        return mbopt_fail(MBOPT_ERR_DATA,
                          "its tensor '%s' is missing, or has the wrong type, shape or place",
                          tensor->name);
    *values = file->bytes + file->tensors_start + start;
    return MBOPT_OK;
}

mbopt_status mbopt_safetensors_copy(const mbopt_safetensors *file, const mbopt_tensor *tensor)
{
    void *values;
    const mbopt_status status = mbopt_safetensors_find(file, tensor, &values);
    if (status == MBOPT_OK)
        memcpy(tensor->values, values, mbopt_tensor_bytes(tensor));
    return status;
}

void mbopt_safetensors_free(mbopt_safetensors *file)
{
    free(file->bytes);
    json_decref(file->header);
}
