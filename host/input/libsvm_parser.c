#include "input/libsvm_parser.h"

#include <inttypes.h>
#include <math.h>

#include "core/error.h"
#include "core/number.h"
#include "core/quick_number.h"
#include "data/printable.h"
#include "data/rows.h"
#include "input/text.h"

/* A token is shorter than this, so none is ever cut between two pieces. */
enum { TOKEN_BYTES = 1024 };

typedef struct {
    const mbopt_piece *piece;
    const char *next;
    mbopt_index_range known;
    mbopt_parsed_piece *parsed;
} parser;

static const char *token_end(const char *token)
{
    while (!mbopt_is_space(*token))
        token++;
    return token;
}

static mbopt_status reject_token(const char *token, const char *problem)
{
    return mbopt_fail(MBOPT_ERR_DATA, "'%s' %s",
                      mbopt_excerpt_of(token, token_end(token) - token).text, problem);
}

/* Moves to the next token. Returns false at a comment, or the end of the line or the piece. */
static inline bool find_token(const char **next, const char *end)
{
    while (mbopt_is_blank(**next))
        ++*next;
    return *next < end && !mbopt_is_line_end(**next) && **next != '#';
}

static bool line_goes_on_in_next_piece(const parser *self)
{
    return self->next == self->piece->end && !self->piece->is_last;
}

/* Sets *end to the end of the label, or to its start if the row has none. */
static mbopt_status find_label(const char *label, const char **end)
{
    const char *next = *end = label;
    bool has_separator = false;
    for (double number; !mbopt_is_space(*next); next++) {
        /* A comment may touch a number, but "C#" is a label. */
        if (*next == '#' && mbopt_parse_double(label, next, &number) == next)
            break;
        if (*next == ':' && !has_separator)
            return MBOPT_OK;
        has_separator |= *next == ',' || *next == ';';
    }
    *end = next;
    return has_separator
               ? reject_token(label, "is not one label; multi-label rows and decimal commas are "
                                     "not read, and if this is CSV, give its --separator")
               : MBOPT_OK;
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

/* A lone digit is as quick the general way, where the next value need not wait for its length. */
static inline const char *parse_value(const char *text, const char *end, float *value)
{
    const char *stop = end - text >= MBOPT_QUICK_NUMBER_BYTES && !mbopt_is_space(text[1])
                           ? mbopt_parse_float_quickly('.', text, value)
                           : NULL;
    return stop ? stop : mbopt_parse_float(text, end, value);
}

/* Consumes one index:value, or returns what is wrong with it. */
static inline const char *parse_entry(const char **next, const char *end, int32_t *column,
                                      float *value)
{
    const char *token = *next, *digits = token + (*token == '+'), *colon = digits;
    int64_t index = 0;
    for (; mbopt_is_digit(*colon); colon++)
        if (index <= MBOPT_MAX_FEATURES)
            index = index * 10 + (*colon - '0');
    if (colon == digits || *colon != ':')
        return explain_bad_index(token);
    if (index > MBOPT_MAX_FEATURES)
        return "has an index over the limit of 2147483647 (2^31 - 1)";
    *column = (int32_t)index;

    const char *stop = parse_value(colon + 1, end, value);
    if (!stop || !(mbopt_is_space(*stop) || *stop == '#'))
        return explain_bad_value(colon + 1, stop);
    if (stop - token >= TOKEN_BYTES)
        return "is too long";
    if (!isfinite(*value))
        return mbopt_is_digit(stop[-1]) || stop[-1] == '.' ? "has a value too large for float32"
                                                           : "has a value that is not finite";
    *next = stop;
    return NULL;
}

/* Ranking data groups its rows by "qid:N", which means nothing to a classifier or regressor.
 * Returns its end, or NULL if the token is something else. */
static const char *skip_query_id(const char *token)
{
    if (strncmp(token, "qid:", 4) != 0)
        return NULL;
    const char *id = token + 4, *end = id + strspn(id, "0123456789");
    return end > id && end - token < TOKEN_BYTES && (mbopt_is_space(*end) || *end == '#') ? end
                                                                                          : NULL;
}

static mbopt_status parse_entries(parser *self, mbopt_entries *entries)
{
    const char *next = self->next, *end = self->piece->end;
    int32_t *columns = entries->columns;
    float *values = entries->values;
    int64_t count = 0;
    while (find_token(&next, end)) {
        const char *token = next;
        const char *problem = parse_entry(&next, end, &columns[count], &values[count]);
        if (!problem)
            count++;
        else if (!(next = skip_query_id(token)))
            return reject_token(token, problem);
    }
    self->next = next;
    entries->count = count;
    return MBOPT_OK;
}

mbopt_status mbopt_libsvm_settle(mbopt_sparse_row *row, mbopt_index_range known)
{
    const int32_t *indices = row->entries.columns;
    const int64_t count = row->entries.count;
    if (!mbopt_columns_rise(indices, count)) {
        if (!mbopt_entries_sort(&row->entries))
            return mbopt_fail(MBOPT_ERR_MEMORY, "no memory for so long a row");
        for (int64_t k = 1; k < count; k++)
            if (indices[k] == indices[k - 1])
                return mbopt_fail(MBOPT_ERR_DATA, "index %" PRId32 " occurs twice", indices[k]);
    }
    row->spelt = count ? (mbopt_index_range){indices[0], indices[count - 1]} : MBOPT_NO_INDICES;
    mbopt_entries_prune(&row->entries, known.lowest, known.highest);
    return MBOPT_OK;
}

/* Parses a row, or the rest of one, up to its comment or the end of the line or the piece. */
static mbopt_status parse_row(parser *self)
{
    mbopt_parsed_piece *parsed = self->parsed;
    const bool is_rest = parsed->last_place == MBOPT_IN_ROW;
    const char *label = self->next;
    mbopt_status status = is_rest ? MBOPT_OK : find_label(label, &self->next);
    if (status != MBOPT_OK)
        return status;
    mbopt_parsed_row *record = &parsed->rows[parsed->row_count++];
    *record = (mbopt_parsed_row){.line = parsed->line_ends,
                                 .label = (int32_t)(label - self->piece->start),
                                 .label_length = (int32_t)(self->next - label)};
    parsed->last_place = MBOPT_IN_ROW;

    mbopt_entries *all = &parsed->entries;
    mbopt_sparse_row row = {.entries = {all->columns + all->count, all->values + all->count, 0}};
    status = parse_entries(self, &row.entries);
    const bool ends_here = !line_goes_on_in_next_piece(self);
    if (status == MBOPT_OK && ends_here && !is_rest)
        status = mbopt_libsvm_settle(&row, self->known);
    if (status == MBOPT_OK && ends_here)
        parsed->last_place = MBOPT_IN_COMMENT;
    record->entry_count = (int32_t)row.entries.count;
    record->spelt = row.spelt;
    all->count += row.entries.count;
    return status;
}

/* Moves past LF, CR or CRLF. Returns false if the piece ends first. */
static bool skip_rest_of_line(parser *self)
{
    const char *next = self->next, *end = self->piece->end;
    while (next < end && !mbopt_is_line_end(*next))
        next++;
    if (next == end)
        return false;
    self->next = next + (next + 1 < end && next[0] == '\r' && next[1] == '\n' ? 2 : 1);
    self->parsed->line_ends++;
    self->parsed->last_place = MBOPT_BEFORE_ROW;
    return true;
}

/* Moves to a line's first token. Returns false if it has none in this piece. */
static bool find_row(parser *self)
{
    /* On any line, since files that each start with one get concatenated. */
    if (self->next < self->piece->end)
        self->next += mbopt_byte_order_mark_bytes(self->next);
    if (self->next < self->piece->end && find_token(&self->next, self->piece->end))
        return true;
    if (self->next < self->piece->end)
        self->parsed->last_place = MBOPT_IN_COMMENT;
    return false;
}

/* The shortest row is "1\n" and the shortest pair "1:1 ". A bad pair takes a place too. */
static size_t most_rows(size_t length)
{
    return length / 2 + 2;
}

static size_t most_entries(size_t length)
{
    return length / 4 + 2;
}

size_t mbopt_libsvm_parsed_bytes(size_t length)
{
    return sizeof(mbopt_parsed_piece) + most_rows(length) * sizeof(mbopt_parsed_row) +
           most_entries(length) * (sizeof(int32_t) + sizeof(float));
}

void mbopt_libsvm_parse(const mbopt_piece *piece, mbopt_line_place place, mbopt_index_range known,
                        mbopt_parsed_piece *parsed)
{
    const size_t length = piece->end - piece->start;
    int32_t *columns = (int32_t *)(parsed->rows + most_rows(length));
    *parsed = (mbopt_parsed_piece){
        .first_place = place,
        .last_place = place,
        .entries = {columns, (float *)(columns + most_entries(length)), 0},
    };
    parser self = {piece, piece->start, known, parsed};
    do {
        place = parsed->last_place;
        if (place == MBOPT_IN_ROW || (place == MBOPT_BEFORE_ROW && find_row(&self)))
            parsed->status = parse_row(&self);
    } while (parsed->status == MBOPT_OK && skip_rest_of_line(&self));
}
