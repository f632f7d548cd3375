#include "input/libsvm_parser.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/number.h"
#include "data/printable.h"
#include "input/text.h"

/* A token is shorter than this, so that one look at the stream has all of it at hand. */
enum { TOKEN_BYTES = 1024, FIRST_CAPACITY = 256 };

static mbopt_status reject_line(const mbopt_libsvm_parser *parser, mbopt_status status,
                                const char *problem)
{
    return mbopt_fail(status, "%s: line %" PRId64 ": %s", parser->stream->name, parser->line,
                      problem);
}

static const char *token_end(const char *token)
{
    while (!mbopt_is_space(*token))
        token++;
    return token;
}

/* Rejects the token at which the stream stands. */
static mbopt_status reject_token(const mbopt_libsvm_parser *parser, const char *problem)
{
    const char *token = parser->stream->next;
    mbopt_set_error("'%s' %s", mbopt_excerpt_of(token, token_end(token) - token).text, problem);
    return reject_line(parser, MBOPT_ERR_DATA, mbopt_last_error());
}

/* Moves to the next token of the line. Returns false at a comment or the line's end. */
static inline bool find_token(mbopt_stream *stream)
{
    const char *next;
    for (;; mbopt_stream_refill(stream)) {
        for (next = stream->next; mbopt_is_blank(*next); next++)
            continue;
        stream->next = next;
        if (stream->end - next >= TOKEN_BYTES || stream->ended)
            return !mbopt_is_line_end(*next) && *next != '#';
    }
}

/* Moves past LF, CR or CRLF. A last line without one stays the current line. */
static void skip_rest_of_line(mbopt_libsvm_parser *parser)
{
    mbopt_stream *stream = parser->stream;
    do {
        while (!mbopt_is_line_end(*stream->next))
            stream->next++;
        if (mbopt_stream_peek(stream, 2) == 0)
            return;
    } while (!mbopt_is_line_end(*stream->next));
    stream->next += MBOPT_STREAM_STARTS_WITH(stream, "\r\n") ? 2 : 1;
    parser->line++;
}

/* Skips empty lines and comments. Returns false at the end of the stream. */
static bool find_row(mbopt_libsvm_parser *parser)
{
    mbopt_stream *stream = parser->stream;
    while (mbopt_stream_peek(stream, TOKEN_BYTES) > 0) {
        /* On any line, since files that each start with one get concatenated. */
        stream->next += mbopt_byte_order_mark_bytes(stream->next);
        if (find_token(stream))
            return true;
        skip_rest_of_line(parser);
    }
    return false;
}

static mbopt_status parse_label(mbopt_libsvm_parser *parser)
{
    mbopt_labels *labels = parser->labels;
    const char *label = parser->stream->next, *end = label;
    bool has_separator = false;
    for (double number; !mbopt_is_space(*end); end++) {
        /* A comment may touch a number, but "C#" is a label. */
        if (*end == '#' && mbopt_parse_double(label, end, &number) == end)
            break;
        if (*end == ':' && !has_separator) {
            labels->first_missing = labels->first_missing ? labels->first_missing : parser->line;
            return MBOPT_OK;
        }
        has_separator |= *end == ',' || *end == ';';
    }
    if (has_separator)
        return reject_token(parser, "is not one label; multi-label rows, decimal commas and CSV "
                                    "are not read");
    parser->stream->next = end;
    return mbopt_labels_add_spelt(labels, label, end - label, parser->line);
}

static const char *explain_bad_index(const char *token)
{
    if (token[0] == '-' && mbopt_is_digit(token[1]) &&
        token[1 + strspn(token + 1, "0123456789")] == ':')
        return "has a negative index";
    return memchr(token, ':', token_end(token) - token) ? "has an index that is not a whole number"
                                                        : "is not of the form index:value";
}

static const char *explain_bad_value(const char *value, const char *stop)
{
    if (mbopt_is_space(*value))
        return "has no value";
    if (stop && stop[0] == ',' && mbopt_is_digit(stop[1]))
        return "has a comma; write decimals with a point, and put spaces between features";
    return "has a value that is not a number";
}

/* Consumes one index:value, or returns what is wrong with it. */
static inline const char *parse_entry(mbopt_stream *stream, mbopt_entry *entry)
{
    const char *token = stream->next, *digits = token + (*token == '+'), *colon = digits;
    int64_t index = 0;
    for (; mbopt_is_digit(*colon); colon++)
        if (index <= MBOPT_MAX_FEATURES)
            index = index * 10 + (*colon - '0');
    if (colon == digits || *colon != ':')
        return explain_bad_index(token);
    if (index > MBOPT_MAX_FEATURES)
        return "has an index over the limit of 2147483647 (2^31 - 1)";
    entry->index = (int32_t)index;

    const char *stop = mbopt_parse_float(colon + 1, stream->end, &entry->value);
    if (!stop || !(mbopt_is_space(*stop) || *stop == '#'))
        return explain_bad_value(colon + 1, stop);
    if (stop - token >= TOKEN_BYTES)
        return "is too long";
    if (!isfinite(entry->value))
        return mbopt_is_digit(stop[-1]) || stop[-1] == '.' ? "has a value too large for float32"
                                                           : "has a value that is not finite";
    stream->next = stop;
    return NULL;
}

/* Ranking data groups its rows by "qid:N", which means nothing to a classifier or regressor. */
static bool skip_query_id(mbopt_stream *stream)
{
    if (strncmp(stream->next, "qid:", 4) != 0)
        return false;
    const char *id = stream->next + 4, *end = id + strspn(id, "0123456789");
    if (end == id || end - stream->next >= TOKEN_BYTES || !(mbopt_is_space(*end) || *end == '#'))
        return false;
    stream->next = end;
    return true;
}

static bool grow_entries(mbopt_libsvm_parser *parser)
{
    const int64_t capacity = parser->capacity ? 2 * parser->capacity : FIRST_CAPACITY;
    mbopt_entry *entries = realloc(parser->entries, capacity * sizeof *entries);
    if (!entries)
        return false;
    parser->entries = entries;
    parser->capacity = capacity;
    return true;
}

static int compare_indices(const void *left, const void *right)
{
    const mbopt_entry *a = left, *b = right;
    return (a->index > b->index) - (a->index < b->index);
}

static mbopt_status sort_entries(mbopt_libsvm_parser *parser, int64_t count)
{
    mbopt_entry *entries = parser->entries;
    qsort(entries, count, sizeof *entries, compare_indices);
    for (int64_t i = 1; i < count; i++)
        if (entries[i].index == entries[i - 1].index) {
            mbopt_set_error("index %" PRId32 " occurs twice", entries[i].index);
            return reject_line(parser, MBOPT_ERR_DATA, mbopt_last_error());
        }
    return MBOPT_OK;
}

static mbopt_status parse_entries(mbopt_libsvm_parser *parser, mbopt_sparse_row *row)
{
    mbopt_stream *stream = parser->stream;
    int64_t count = 0, previous_index = -1;
    bool is_sorted = true;
    while (find_token(stream)) {
        if (count == parser->capacity && !grow_entries(parser))
            return reject_line(parser, MBOPT_ERR_MEMORY, "no memory for so long a row");
        mbopt_entry *entry = &parser->entries[count];
        const char *problem = parse_entry(stream, entry);
        if (problem) {
            if (skip_query_id(stream))
                continue;
            return reject_token(parser, problem);
        }
        is_sorted &= entry->index > previous_index;
        previous_index = entry->index;
        count++;
    }
    *row = (mbopt_sparse_row){.entries = parser->entries, .count = count, .line = parser->line};
    return is_sorted ? MBOPT_OK : sort_entries(parser, count);
}

mbopt_status mbopt_libsvm_next_row(mbopt_libsvm_parser *parser, mbopt_sparse_row *row)
{
    const mbopt_stream *stream = parser->stream;
    *row = (mbopt_sparse_row){0};
    if (find_row(parser)) {
        mbopt_status status = parse_label(parser);
        if (status == MBOPT_OK)
            status = parse_entries(parser, row);
        if (status == MBOPT_OK)
            skip_rest_of_line(parser);
        if (status == MBOPT_OK || stream->status == MBOPT_OK)
            return status;
    }
    /* A failed stream is the cause of a bad last row as well. */
    if (stream->status == MBOPT_ERR_FILE)
        return mbopt_stream_reject(stream, stream->failure);
    return stream->status == MBOPT_OK ? MBOPT_OK
                                      : reject_line(parser, stream->status, stream->failure);
}

void mbopt_libsvm_parser_free(mbopt_libsvm_parser *parser)
{
    free(parser->entries);
}
