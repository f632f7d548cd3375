#include "input/format.h"

#include "input/text.h"

enum { HEAD_BYTES = 64 << 10, TAR_MAGIC_OFFSET = 257 };

#define FORMATS_READ "mbopt reads LIBSVM (label index:value ...), .npy and IDX files"

/* By a byte-order mark, or by the zero halves of two ASCII characters. */
static bool is_wide_text(mbopt_stream *stream)
{
    if (MBOPT_STREAM_STARTS_WITH(stream, "\xff\xfe") ||
        MBOPT_STREAM_STARTS_WITH(stream, "\xfe\xff") ||
        MBOPT_STREAM_STARTS_WITH(stream, "\0\0\xfe\xff"))
        return true;
    if (mbopt_stream_peek(stream, 4) < 4)
        return false;
    const char *bytes = stream->next;
    return !bytes[0] == !bytes[2] && !bytes[1] == !bytes[3] && !bytes[0] != !bytes[1];
}

/* Some line has several fields, and none has a field that starts like index:value. */
static bool is_table(const char *text, size_t length)
{
    bool has_several_fields = false, line_has_field = false, in_comment = false;
    for (size_t i = 0; i < length; i++) {
        if (mbopt_is_line_end(text[i]))
            line_has_field = in_comment = false;
        if (in_comment || mbopt_is_space(text[i]))
            continue;
        if (i == 0 || mbopt_is_space(text[i - 1])) {
            in_comment = text[i] == '#';
            if (in_comment)
                continue;
            if (text[i + strspn(text + i, "+-0123456789")] == ':')
                return false;
            has_several_fields |= line_has_field;
            line_has_field = true;
        }
        has_several_fields |= text[i] == ',' || text[i] == ';';
    }
    return has_several_fields;
}

/* NULL if the file may be LIBSVM. */
static const char *why_not_libsvm(mbopt_stream *stream)
{
    if (MBOPT_STREAM_STARTS_WITH(stream, "PK\3\4"))
        return "it is a .npz or zip archive; unzip it and give the files inside";
    if (mbopt_stream_has_at(stream, TAR_MAGIC_OFFSET, "ustar\0", 6) ||
        mbopt_stream_has_at(stream, TAR_MAGIC_OFFSET, "ustar  \0", 8))
        return "it is a tar archive; unpack it and give the files inside";
    if (is_wide_text(stream))
        return "it is UTF-16 or UTF-32 text; save it as UTF-8";
    const size_t held = mbopt_stream_peek(stream, HEAD_BYTES);
    const size_t length = held < HEAD_BYTES ? held : HEAD_BYTES;
    if (memchr(stream->next, 0, length))
        return "it has NUL bytes, so it is damaged text or an unknown binary format; " FORMATS_READ;
    const size_t mark = mbopt_byte_order_mark_bytes(stream->next);
    if (is_table(stream->next + mark, length - mark))
        return "it looks like CSV or another table; " FORMATS_READ;
    return NULL;
}

mbopt_status mbopt_format_detect(mbopt_stream *stream, mbopt_format *format)
{
    const bool is_idx = MBOPT_STREAM_STARTS_WITH(stream, "\0\0") &&
                        mbopt_stream_peek(stream, 3) >= 3 && stream->next[2] >= 0x08 &&
                        stream->next[2] <= 0x0e;
    *format = is_idx                                          ? MBOPT_FORMAT_IDX
              : MBOPT_STREAM_STARTS_WITH(stream, "\x93NUMPY") ? MBOPT_FORMAT_NPY
                                                              : MBOPT_FORMAT_LIBSVM;
    const char *problem = *format == MBOPT_FORMAT_LIBSVM ? why_not_libsvm(stream) : NULL;
    return problem ? mbopt_stream_reject(stream, problem) : MBOPT_OK;
}
