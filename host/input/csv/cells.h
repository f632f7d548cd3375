/* Splits CSV text into cells, in place. Spaces around a cell, inside its quotes too, are dropped.
 */
#pragma once

#include <stdint.h>

#include "data/printable.h"
#include "data/recipe.h"
#include "input/text.h"

enum { MBOPT_MAX_LINE_BYTES = 64000000 };

typedef struct {
    const char *text;
    int32_t length;
    bool has_doubled_quotes;
} mbopt_cell;

/* The text's last byte is a line end, or one stands at *end. So no scan needs to test `next`. */
typedef struct {
    const char *next, *end;
    char separator;    /* ' ' stands for any run of blanks */
    int32_t line_ends; /* that have been passed */
} mbopt_splitter;

typedef enum {
    MBOPT_MORE_CELLS,
    MBOPT_LAST_CELL,
    MBOPT_OPEN_QUOTE, /* the text ends within the cell */
    MBOPT_NO_CELL_END /* the cell is followed by neither a separator nor a line end */
} mbopt_cell_end;

/* Over the whole lines of some text. At the end of a file, *end must be a line end. */
mbopt_splitter mbopt_splitter_of(const char *text, const char *end, bool ends_file, char separator);

static inline bool mbopt_is_padding(char c, char separator)
{
    return mbopt_is_blank(c) && (c != separator || c == ' ');
}

static inline void mbopt_skip_padding(mbopt_splitter *self)
{
    while (mbopt_is_padding(*self->next, self->separator))
        self->next++;
}

/* At a line end. */
static inline void mbopt_pass_line_end(mbopt_splitter *self)
{
    if (self->next == self->end)
        return;
    const bool is_crlf =
        self->next + 1 < self->end && self->next[0] == '\r' && self->next[1] == '\n';
    self->next += 1 + is_crlf;
    self->line_ends++;
}

/* Moves past what ends a cell whose contents stop at `stop`, unless nothing there does. */
static inline mbopt_cell_end mbopt_end_cell(mbopt_splitter *self, const char *stop)
{
    const char separator = self->separator, *next = stop;
    if (*next != separator || separator == ' ')
        while (mbopt_is_padding(*next, separator))
            next++;
    if (*next == separator) {
        self->next = next + 1;
        return MBOPT_MORE_CELLS;
    }
    if (mbopt_is_line_end(*next)) {
        self->next = next;
        mbopt_pass_line_end(self);
        return MBOPT_LAST_CELL;
    }
    if (separator != ' ' || next == stop)
        return MBOPT_NO_CELL_END;
    self->next = next;
    return MBOPT_MORE_CELLS;
}

mbopt_cell_end mbopt_split_cell(mbopt_splitter *self, mbopt_cell *cell);

/* For a message about a line, after MBOPT_OPEN_QUOTE or MBOPT_NO_CELL_END. */
const char *mbopt_quote_problem(mbopt_cell_end end);

/* Makes doubled quotes single, in `room`. Returns what makes the cell unfit as a name, or NULL. */
const char *mbopt_cell_to_name(mbopt_cell *cell, char room[MBOPT_MAX_NAME_BYTES]);

static inline mbopt_excerpt mbopt_cell_excerpt(mbopt_cell cell)
{
    return mbopt_excerpt_of(cell.text, cell.length);
}
