/* NumPy's .npy: six bytes of magic, a version, the length of a Python dictionary such as
 * {'descr': '<f4', 'fortran_order': False, 'shape': (24, 4), }, and the numbers. */
#include <stdlib.h>

#include "core/error.h"
#include "data/printable.h"
#include "input/array_header.h"
#include "input/text.h"

enum { VERSION_OFFSET = 6, LENGTH_OFFSET = 8, LONGEST_DICTIONARY = 64 << 10 };

static const char damaged[] = "its .npy header is damaged";

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

static bool is_quote(char c)
{
    return c == '\'' || c == '"';
}

/* Where the value of `key` starts; an empty string if there is none. */
static const char *find_value(const char *dictionary, const char *key)
{
    const char *found = strstr(dictionary, key);
    if (!found || !is_quote(found[strlen(key)]))
        return "";
    const char *colon = skip_spaces(found + strlen(key) + 1);
    return *colon == ':' ? skip_spaces(colon + 1) : "";
}

/* Returns where the digits end, or NULL if there are none or too many. */
static const char *parse_size(const char *text, int64_t *size)
{
    if (!mbopt_is_digit(*text))
        return NULL;
    for (*size = 0; mbopt_is_digit(*text); text++) {
        if (*size >= INT64_MAX / 10)
            return NULL;
        *size = *size * 10 + (*text - '0');
    }
    return text;
}

static bool parse_shape(const char *text, mbopt_array_header *header)
{
    if (*text != '(')
        return false;
    for (text = skip_spaces(text + 1); *text != ')'; text = skip_spaces(text + (*text == ','))) {
        if (header->dimensions == MBOPT_MAX_DIMENSIONS)
            return false;
        text = parse_size(text, &header->shape[header->dimensions++]);
        if (!text)
            return false;
        text = skip_spaces(text + (*text == 'L')); /* Python 2 wrote 24L */
        if (*text != ',' && *text != ')')
            return false;
    }
    return true;
}

static const char *explain_kind(char kind)
{
    switch (kind) {
    case 'O':
        return "holds pickled Python objects; save numbers, as with astype('float32'), or give "
               "text labels in a text file, one per line";
    case 'S':
    case 'U':
        return "holds strings; give text labels in a text file, one per line";
    case 'c':
        return "holds complex numbers; save the real and imaginary parts as separate columns";
    default:
        return "is not read; convert the array, as with astype('float32')";
    }
}

static mbopt_status parse_type(const mbopt_stream *stream, const char *text, mbopt_scalar *type)
{
    if (*text == '[')
        return mbopt_stream_reject(stream,
                                   "it is a structured array; save a plain one, as "
                                   "numpy.lib.recfunctions.structured_to_unstructured gives");
    const char *close = is_quote(*text) ? strchr(text + 1, *text) : NULL;
    if (!close || close - text < 3 || !strchr("<>|", text[1]))
        return mbopt_stream_reject(stream, damaged);
    const char order = text[1], kind = text[2];
    const bool has_one_digit = close - text == 4;
    *type = (mbopt_scalar){kind, has_one_digit ? text[3] - '0' : 0, order == '>'};
    if (mbopt_scalar_is_known(*type))
        return MBOPT_OK;
    return mbopt_fail(MBOPT_ERR_DATA, "%s: its dtype '%s' %s", stream->name,
                      mbopt_excerpt_of(text + 1, close - text - 1).text, explain_kind(kind));
}

static mbopt_status parse_dictionary(const mbopt_stream *stream, const char *dictionary,
                                     mbopt_array_header *header)
{
    *header = (mbopt_array_header){0};
    const mbopt_status status = parse_type(stream, find_value(dictionary, "descr"), &header->type);
    if (status != MBOPT_OK)
        return status;
    const char *order = find_value(dictionary, "fortran_order");
    header->is_fortran = strncmp(order, "True", 4) == 0;
    if ((!header->is_fortran && strncmp(order, "False", 5) != 0) ||
        !parse_shape(find_value(dictionary, "shape"), header))
        return mbopt_stream_reject(stream, damaged);
    return MBOPT_OK;
}

mbopt_status mbopt_npy_read_header(mbopt_stream *stream, mbopt_array_header *header)
{
    const size_t longest_preamble = LENGTH_OFFSET + 4;
    if (mbopt_stream_peek(stream, longest_preamble) < longest_preamble)
        return mbopt_stream_reject(stream, MBOPT_HEADER_CUT);
    const int version = (uint8_t)stream->next[VERSION_OFFSET];
    if (version < 1 || version > 3)
        return mbopt_fail(MBOPT_ERR_DATA, "%s: it is .npy version %d; versions 1 to 3 are read",
                          stream->name, version);

    const mbopt_scalar length_type = {'u', version == 1 ? 2 : 4, false};
    double stated_length;
    mbopt_scalars_to_double(length_type, stream->next + LENGTH_OFFSET, 1, &stated_length);
    stream->next += LENGTH_OFFSET + length_type.bytes;
    const size_t length = (size_t)stated_length;
    if (length > LONGEST_DICTIONARY)
        return mbopt_stream_reject(stream, damaged);
    if (mbopt_stream_peek(stream, length) < length)
        return mbopt_stream_reject(stream, MBOPT_HEADER_CUT);

    char *dictionary = strndup(stream->next, length);
    if (!dictionary)
        return mbopt_fail(MBOPT_ERR_MEMORY, "%s: no memory for its header", stream->name);
    stream->next += length;
    const mbopt_status status = parse_dictionary(stream, dictionary, header);
    free(dictionary);
    return status;
}
