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

    /* A bit for each *stop* among the 64 bytes at `window`: a separator, quote or line end. Finding
     * many at once spares a wrong guess at the length of each cell. */
    const char *window;
    uint64_t stops;
} mbopt_splitter;

typedef enum {
    MBOPT_MORE_CELLS,
    MBOPT_LAST_CELL,
    MBOPT_OPEN_QUOTE, /* the text ends within the cell */
    MBOPT_NO_CELL_END /* the cell is followed by neither a separator nor a line end */
} mbopt_cell_end;

/* Over the whole lines of some text. At the end of a file, *end must be a line end. */
mbopt_splitter mbopt_splitter_of(const char *text, const char *end, bool ends_file, char separator);

/* Splits off from 1 to `most` cells, but none past the end of a record, and sets *count. Returns
 * how the last one ended. After a fault, that one is empty. */
mbopt_cell_end mbopt_split_cells(mbopt_splitter *self, mbopt_cell *cells, int32_t most,
                                 int32_t *count);

/* For a message about a line, after MBOPT_OPEN_QUOTE or MBOPT_NO_CELL_END. */
const char *mbopt_quote_problem(mbopt_cell_end end);

/* Makes doubled quotes single, in `room`. Returns what makes the cell unfit as a name, or NULL. */
const char *mbopt_cell_to_name(mbopt_cell *cell, char room[MBOPT_MAX_NAME_BYTES]);

static inline mbopt_excerpt mbopt_cell_excerpt(mbopt_cell cell)
{
    return mbopt_excerpt_of(cell.text, cell.length);
}
