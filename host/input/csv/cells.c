#include "input/csv/cells.h"

#include <string.h>

mbopt_splitter mbopt_splitter_of(const char *text, const char *end, bool ends_file, char separator)
{
    while (!ends_file && end > text && !mbopt_is_line_end(end[-1]))
        end--;
    return (mbopt_splitter){text, end, separator, 0};
}

static bool is_no_break_space(const char *text)
{
    return text[0] == '\xc2' && text[1] == '\xa0';
}

static mbopt_cell trimmed(const char *start, const char *end)
{
    while (start < end && (mbopt_is_space(*start) || is_no_break_space(start)))
        start += 1 + is_no_break_space(start);
    while (start < end &&
           (mbopt_is_space(end[-1]) || (end - start > 1 && is_no_break_space(end - 2))))
        end -= mbopt_is_space(end[-1]) ? 1 : 2;
    return (mbopt_cell){start, (int32_t)(end - start), false};
}

static const char *end_of_bare_cell(const char *next, char separator)
{
    if (separator == ' ')
        while (!mbopt_is_space(*next))
            next++;
    else
        while (*next != separator && !mbopt_is_line_end(*next))
            next++;
    return next;
}

static mbopt_cell_end split_bare(mbopt_splitter *self, mbopt_cell *cell)
{
    const char *stop = end_of_bare_cell(self->next, self->separator);
    *cell = trimmed(self->next, stop);
    return mbopt_end_cell(self, stop);
}

static mbopt_cell_end split_quoted(mbopt_splitter *self, mbopt_cell *cell)
{
    const char *start = self->next + 1, *next = start;
    bool has_doubled_quotes = false;
    int32_t line_ends = 0;
    for (; next < self->end && (next[0] != '"' || next[1] == '"'); next++) {
        line_ends += *next == '\r' || (*next == '\n' && next[-1] != '\r');
        has_doubled_quotes |= *next == '"';
        next += *next == '"';
    }
    if (next >= self->end)
        return MBOPT_OPEN_QUOTE;
    const mbopt_cell_end end = mbopt_end_cell(self, next + 1);
    if (end == MBOPT_NO_CELL_END) /* "Hello" she said: the quotes are text, if they hide no end */
        return end_of_bare_cell(start, self->separator) > next ? split_bare(self, cell) : end;
    self->line_ends += line_ends;
    *cell = trimmed(start, next);
    cell->has_doubled_quotes = has_doubled_quotes;
    return end;
}

mbopt_cell_end mbopt_split_cell(mbopt_splitter *self, mbopt_cell *cell)
{
    mbopt_skip_padding(self);
    return *self->next == '"' ? split_quoted(self, cell) : split_bare(self, cell);
}

const char *mbopt_quote_problem(mbopt_cell_end end)
{
    return end == MBOPT_OPEN_QUOTE
               ? "has a quote that is never closed"
               : "has text after a closing quote; within quotes, a quote is written twice";
}

const char *mbopt_cell_to_name(mbopt_cell *cell, char room[MBOPT_MAX_NAME_BYTES])
{
    _Static_assert(MBOPT_MAX_NAME_BYTES == 4095, "the message gives the limit");
    if (cell->length > MBOPT_MAX_NAME_BYTES)
        return "is over the limit of 4095 bytes; leave its column out with --ignore-columns";
    if (!cell->has_doubled_quotes)
        return NULL;
    int32_t length = 0;
    for (int32_t i = 0; i < cell->length; i += 1 + (cell->text[i] == '"'))
        room[length++] = cell->text[i];
    *cell = (mbopt_cell){room, length, false};
    return NULL;
}
