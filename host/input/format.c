#include "input/format.h"

#include "input/text.h"

enum { HEAD_BYTES = 64 << 10, TAR_MAGIC_OFFSET = 257 };

#define FORMATS_READ "mbopt reads CSV, LIBSVM (label index:value ...), .npy and IDX files"

/* NULL unless the stream starts like a container of other files. */
static const char *describe_container(mbopt_stream *stream)
{
    if (MBOPT_STREAM_STARTS_WITH(stream, "PK\3\4"))
        return "it is a .npz, .xlsx or other zip archive; unzip it and give the files inside, or "
               "save a spreadsheet as CSV";
    if (mbopt_stream_has_at(stream, TAR_MAGIC_OFFSET, "ustar\0", 6) ||
        mbopt_stream_has_at(stream, TAR_MAGIC_OFFSET, "ustar  \0", 8))
        return "it is a tar archive; unpack it and give the files inside";
    return NULL;
}

static const char *encoding_of_mark(mbopt_stream *stream)
{
    if (MBOPT_STREAM_STARTS_WITH(stream, "\xff\xfe\0\0") ||
        MBOPT_STREAM_STARTS_WITH(stream, "\0\0\xfe\xff"))
        return "UTF-32";
    if (MBOPT_STREAM_STARTS_WITH(stream, "\xff\xfe") ||
        MBOPT_STREAM_STARTS_WITH(stream, "\xfe\xff"))
        return "UTF-16";
    return MBOPT_STREAM_STARTS_WITH(stream, "\xef\xbb\xbf") ? "" : NULL;
}

/* For text that has a NUL. In UTF-16, those are the zero halves of ASCII characters. */
static const char *describe_binary(const char *bytes, size_t length)
{
    if (length < 4 || !bytes[0] != !bytes[2] || !bytes[1] != !bytes[3] || !bytes[0] == !bytes[1])
        return "it has NUL bytes, so it is damaged text or an unknown binary format; " FORMATS_READ;
    return bytes[0] ? "it looks like UTF-16 with no byte-order mark; add --encoding UTF-16LE"
                    : "it looks like UTF-16 with no byte-order mark; add --encoding UTF-16BE";
}

/* What the blank-separated words of a line look like. */
typedef struct {
    int words, with_colon;
    int pairs; /* index:value, and unlike a time such as 12:30 */
    bool has_separator;
} line_shape;

static void add_word(const char *word, const char *end, line_shape *shape)
{
    const size_t digits = strspn(word, "+-0123456789");
    const char *value = word + digits + 1;
    shape->words++;
    shape->with_colon += memchr(word, ':', end - word) != NULL;
    if (digits > 0 && word[digits] == ':')
        shape->pairs += digits > 2 || *value >= '6' || strspn(value, "0123456789") != 2;
    for (; word < end; word++)
        shape->has_separator |= *word == ',' || *word == ';' || *word == '|';
}

/* Leaves *next at the end of the line. */
static line_shape shape_of_line(const char **next, const char *end)
{
    line_shape shape = {0};
    bool in_comment = false;
    while (*next < end && !mbopt_is_line_end(**next)) {
        const char *word = (*next)++;
        in_comment |= *word == '#';
        if (in_comment || mbopt_is_blank(*word))
            continue;
        while (*next < end && !mbopt_is_space(**next))
            ++*next;
        add_word(word, *next, &shape);
    }
    return shape;
}

/* Lines vote, so that neither a title nor a remark in a cell decides. */
static mbopt_format format_of_text(const char *text, const char *end)
{
    int libsvm_lines = 0, table_lines = 0;
    for (text += mbopt_byte_order_mark_bytes(text); text < end; text++) {
        const line_shape line = shape_of_line(&text, end);
        if (line.pairs > 0 ||
            (line.with_colon > 0 && line.with_colon + 1 >= line.words && !line.has_separator))
            libsvm_lines++;
        else if (line.words > 1 || line.has_separator)
            table_lines++;
    }
    if (table_lines > libsvm_lines)
        return MBOPT_FORMAT_CSV;
    return libsvm_lines ? MBOPT_FORMAT_LIBSVM : MBOPT_FORMAT_ONE_COLUMN;
}

static mbopt_status detect_text(mbopt_stream **text, const char *encoding, mbopt_format *format)
{
    const char *marked = encoding_of_mark(*text);
    if (marked)
        encoding = marked;
    const mbopt_status status =
        encoding && *encoding ? mbopt_stream_transcode(text, encoding) : MBOPT_OK;
    if (status != MBOPT_OK)
        return status;
    mbopt_stream *stream = *text;
    const size_t held = mbopt_stream_peek(stream, HEAD_BYTES);
    const size_t length = held < HEAD_BYTES ? held : HEAD_BYTES;
    if (memchr(stream->next, 0, length))
        return mbopt_stream_reject(stream, describe_binary(stream->next, length));
    *format = format_of_text(stream->next, stream->next + length);
    return MBOPT_OK;
}

mbopt_status mbopt_format_detect(mbopt_stream **stream, const char *encoding, mbopt_format *format)
{
    mbopt_stream *bytes = *stream;
    if (mbopt_stream_has_at(bytes, 4, "\0\0\0\0{", 5)) { /* the top of a length, then JSON */
        *format = MBOPT_FORMAT_CONVERTED;
        return MBOPT_OK;
    }
    const bool is_idx = MBOPT_STREAM_STARTS_WITH(bytes, "\0\0") &&
                        mbopt_stream_peek(bytes, 3) >= 3 && bytes->next[2] >= 0x08 &&
                        bytes->next[2] <= 0x0e;
    if (is_idx || MBOPT_STREAM_STARTS_WITH(bytes, "\x93NUMPY")) {
        *format = is_idx ? MBOPT_FORMAT_IDX : MBOPT_FORMAT_NPY;
        return MBOPT_OK;
    }
    const char *container = describe_container(bytes);
    return container ? mbopt_stream_reject(bytes, container)
                     : detect_text(stream, encoding, format);
}
