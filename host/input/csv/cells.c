#include "input/csv/cells.h"

#include <string.h>

#include "core/bytes.h"

enum { WINDOW_BYTES = 64 };

mbopt_splitter mbopt_splitter_of(const char *text, const char *end, bool ends_file, char separator)
{
    while (!ends_file && end > text && !mbopt_is_line_end(end[-1]))
        end--;
    return (mbopt_splitter){text, end, separator, .window = text};
}

/* The end of the text counts as one. */
static uint64_t find_stops(const char *window, const char *end, char separator)
{
    char tail[WINDOW_BYTES];
    if (end - window < WINDOW_BYTES)
        window = memcpy(memset(tail, '\n', sizeof tail), window, end - window);
    const int8_t one = (int8_t)separator, other = (int8_t)(separator == ' ' ? '\t' : separator);
    uint64_t stops = 0;
    for (size_t i = 0; i < WINDOW_BYTES; i += sizeof(mbopt_bytes)) {
        const mbopt_bytes bytes = mbopt_bytes_at(window + i);
        stops |= (uint64_t)mbopt_bytes_to_bits((bytes == one) | (bytes == other) | (bytes == '"') |
                                               (bytes == '\n') | (bytes == '\r'))
                 << i;
    }
    return stops;
}

/* The window's stops from *from on, which is their bit 0. Both move on until there is one. */
static inline uint64_t stops_from(mbopt_splitter *self, const char **from)
{
    const size_t passed = *from - self->window;
    if (passed < WINDOW_BYTES && self->stops >> passed)
        return self->stops >> passed;
    while (!(self->stops = find_stops(*from, self->end, self->separator)))
        *from += WINDOW_BYTES;
    self->window = *from;
    return self->stops;
}

static inline const char *next_stop(mbopt_splitter *self, const char *from)
{
    const uint64_t stops = stops_from(self, &from);
    return from + __builtin_ctzll(stops);
}

static bool is_padding(char c, char separator)
{
    return mbopt_is_blank(c) && (c != separator || c == ' ');
}

/* At a line end. */
static void pass_line_end(mbopt_splitter *self)
{
    if (self->next == self->end)
        return;
    const bool is_crlf =
        self->next + 1 < self->end && self->next[0] == '\r' && self->next[1] == '\n';
    self->next += 1 + is_crlf;
    self->line_ends++;
}

/* Moves past what ends a cell whose contents stop at `stop`, unless nothing there does. */
static mbopt_cell_end end_cell(mbopt_splitter *self, const char *stop)
{
    const char separator = self->separator, *next = stop;
    if (*next != separator || separator == ' ')
        while (is_padding(*next, separator))
            next++;
    if (*next == separator) {
        self->next = next + 1;
        return MBOPT_MORE_CELLS;
    }
    if (mbopt_is_line_end(*next)) {
        self->next = next;
        pass_line_end(self);
        return MBOPT_LAST_CELL;
    }
    if (separator != ' ' || next == stop)
        return MBOPT_NO_CELL_END;
    self->next = next;
    return MBOPT_MORE_CELLS;
}

static bool is_no_break_space(const char *text)
{
    return text[0] == '\xc2' && text[1] == '\xa0';
}

/* Whether it is plain that there is text, and nothing to trim. */
static inline bool is_tight(const char *start, const char *end)
{
    return start < end && (int8_t)start[0] > ' ' && (int8_t)end[-1] > ' ';
}

static inline mbopt_cell trimmed(const char *start, const char *end)
{
    if (is_tight(start, end))
        return (mbopt_cell){start, (int32_t)(end - start), false};
    while (start < end && (mbopt_is_space(*start) || is_no_break_space(start)))
        start += 1 + is_no_break_space(start);
    while (start < end &&
           (mbopt_is_space(end[-1]) || (end - start > 1 && is_no_break_space(end - 2))))
        end -= mbopt_is_space(end[-1]) ? 1 : 2;
    return (mbopt_cell){start, (int32_t)(end - start), false};
}

static inline const char *end_of_bare_cell(mbopt_splitter *self, const char *start)
{
    const char *stop = next_stop(self, start);
    while (*stop == '"')
        stop = next_stop(self, stop + 1);
    return stop;
}

static mbopt_cell_end split_bare(mbopt_splitter *self, mbopt_cell *cell)
{
    const char *stop = end_of_bare_cell(self, self->next);
    *cell = trimmed(self->next, stop);
    return end_cell(self, stop);
}

static mbopt_cell_end split_quoted(mbopt_splitter *self, mbopt_cell *cell)
{
    const char *start = self->next + 1, *next = next_stop(self, start);
    bool has_doubled_quotes = false;
    int32_t line_ends = 0;
    for (; next < self->end && (next[0] != '"' || next[1] == '"');
         next = next_stop(self, next + 1)) {
        line_ends += *next == '\r' || (*next == '\n' && next[-1] != '\r');
        has_doubled_quotes |= *next == '"';
        next += *next == '"';
    }
    if (next >= self->end)
        return MBOPT_OPEN_QUOTE;
    const mbopt_cell_end end = end_cell(self, next + 1);
    if (end == MBOPT_NO_CELL_END) /* "Hello" she said: the quotes are text, if they hide no end */
        return end_of_bare_cell(self, start) > next ? split_bare(self, cell) : end;
    self->line_ends += line_ends;
    *cell = trimmed(start, next);
    cell->has_doubled_quotes = has_doubled_quotes;
    return end;
}

static mbopt_cell_end split_cell(mbopt_splitter *self, mbopt_cell *cell)
{
    while (is_padding(*self->next, self->separator))
        self->next++;
    *cell = (mbopt_cell){self->next, 0, false};
    return *self->next == '"' ? split_quoted(self, cell) : split_bare(self, cell);
}

/* Nearly all of a large file: cells that lie tight between two separators. Returns the first that
 * it has not filled, which is `last` at the latest. */
static mbopt_cell *split_tight_cells(mbopt_splitter *self, mbopt_cell *cell, const mbopt_cell *last)
{
    const char separator = self->separator;
    for (const char *start = self->next, *from = start;; from = start) {
        for (uint64_t stops = stops_from(self, &from); stops; stops &= stops - 1) {
            const char *stop = from + __builtin_ctzll(stops);
            if (cell == last || *stop != separator || !is_tight(start, stop)) {
                self->next = start;
                return cell;
            }
            *cell++ = (mbopt_cell){start, (int32_t)(stop - start), false};
            start = stop + 1;
        }
    }
}

__attribute__((flatten)) mbopt_cell_end mbopt_split_cells(mbopt_splitter *self, mbopt_cell *cells,
                                                          int32_t most, int32_t *count)
{
    mbopt_cell *cell = cells, *last = cells + most - 1;
    mbopt_cell_end end = MBOPT_MORE_CELLS;
    while (end == MBOPT_MORE_CELLS && cell <= last) {
        if (self->separator != ' ' && *self->next != '"' && *self->next != ' ')
            cell = split_tight_cells(self, cell, last);
        end = split_cell(self, cell++);
    }
    *count = (int32_t)(cell - cells);
    return end;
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
