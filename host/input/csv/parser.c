#include "input/csv/parser.h"

#include <math.h>
#include <string.h>

#include "core/number.h"
#include "core/quick_number.h"
#include "input/csv/spelling.h"
#include "math/inline.h"

enum { HINTS = 1024, RECENT_BITS = 12, GIST_BYTES = 16 };

/* For what would crowd the registers of the loop over a record. */
#define NOINLINE static __attribute__((noinline))

typedef struct {
    uint64_t words[2];
} gist;

typedef struct {
    const mbopt_layout *layout;
    mbopt_splitter text;
    mbopt_cell *record;
    mbopt_parsed_rows *parsed;
    bool is_general[HINTS]; /* by column: it has had other numbers than short, whole ones */
    int32_t recent[1 << RECENT_BITS][2]; /* by hash, the latest two places in the list */
} parser;

size_t mbopt_parsed_rows_bytes(size_t cells)
{
    return sizeof(mbopt_parsed_rows) + cells * (sizeof(mbopt_listed_cell) + sizeof(mbopt_cell) +
                                                sizeof(float) + 2 * sizeof(int32_t));
}

static mbopt_listed_cell *list(mbopt_parsed_rows *parsed, const mbopt_cell *cell, int32_t column)
{
    mbopt_listed_cell *listed = &parsed->listed[parsed->listed_count++];
    *listed =
        (mbopt_listed_cell){.cell = *cell, .row = parsed->rows, .column = column, .copies = 1};
    return listed;
}

/* ---- Numbers ---- */

/* Reads adjacent columns from `first` while that is quick, and returns where it stopped. */
MBOPT_INLINE int32_t read_run(const parser *self, int32_t first, bool are_short_wholes,
                              float *values)
{
    const char decimal = self->layout->decimal;
    const mbopt_file_column *column = self->layout->columns + first;
    const mbopt_cell *cell = self->record + first, *end = self->record + self->layout->width;
    for (; cell < end && column->role == MBOPT_COLUMN_NUMBERS; cell++, column++) {
        float *value = &values[column->slot];
        if (are_short_wholes ? !mbopt_parse_short_whole(cell->text, cell->length, value)
                             : mbopt_parse_float_quickly(decimal, cell->text, value) !=
                                   cell->text + cell->length)
            break;
    }
    return (int32_t)(cell - self->record);
}

NOINLINE int32_t read_short_wholes(const parser *self, int32_t first, float *values)
{
    return read_run(self, first, true, values);
}

NOINLINE int32_t read_usual_numbers(const parser *self, int32_t first, float *values)
{
    return read_run(self, first, false, values);
}

/* Lists it unless it is plain, or missing. */
NOINLINE void read_any_number(parser *self, int32_t column, float *value)
{
    const mbopt_layout *layout = self->layout;
    const mbopt_cell *cell = &self->record[column];
    const char *end = cell->text + cell->length;
    if (cell->length > 0 &&
        mbopt_parse_float_with(layout->decimal, cell->text, end, value) == end && isfinite(*value))
        return;
    *value = NAN;
    if (!layout->fills_missing || !mbopt_cell_is_missing(*cell, true))
        list(self->parsed, cell, column);
}

/* Reads one column or more, and returns the next. */
static inline int32_t read_numbers(parser *self, int32_t column, bool may_overread, float *values)
{
    if (may_overread && self->record[column].length > 0) {
        bool *is_general = &self->is_general[(uint32_t)column % HINTS];
        int32_t next = *is_general ? column : read_short_wholes(self, column, values);
        if (next > column)
            return next;
        next = read_usual_numbers(self, column, values);
        *is_general |= next > column;
        if (next > column)
            return next;
    }
    read_any_number(self, column, &values[self->layout->columns[column].slot]);
    return column + 1;
}

/* ---- Text ---- */

/* All of a short cell, and a blend of the two ends of a longer one. */
static inline gist gist_of(const mbopt_cell *cell, bool may_overread)
{
    gist first = {{0}}, other;
    if (cell->length > GIST_BYTES) {
        memcpy(&first, cell->text, GIST_BYTES);
        memcpy(&other, cell->text + cell->length - GIST_BYTES, GIST_BYTES);
        return (gist){{first.words[0] + 2 * other.words[0], first.words[1] + 2 * other.words[1]}};
    }
    memcpy(&first, cell->text, may_overread ? GIST_BYTES : cell->length);
    const mbopt_bytes mask = mbopt_first_bytes(cell->length);
    memcpy(&other, &mask, GIST_BYTES);
    return (gist){{first.words[0] & other.words[0], first.words[1] & other.words[1]}};
}

static inline int32_t *places_of(parser *self, gist own, int32_t column)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15u, root_of_three = 0xbb67ae8584caa73bu;
    const uint64_t hash =
        own.words[0] * golden_ratio + (own.words[1] + ((uint64_t)column << 20)) * root_of_three;
    return self->recent[hash >> (64 - RECENT_BITS)];
}

/* Whether the listed cell at `place` equals this one. If so, it now stands for that too. */
static inline bool count_copy(mbopt_parsed_rows *parsed, int32_t place, const mbopt_cell *cell,
                              int32_t column, gist own)
{
    mbopt_listed_cell *listed = &parsed->listed[place];
    if (place >= parsed->listed_count || listed->gist[0] != own.words[0] ||
        listed->gist[1] != own.words[1] || listed->column != column ||
        listed->cell.length != cell->length ||
        listed->cell.has_doubled_quotes != cell->has_doubled_quotes ||
        (cell->length > GIST_BYTES && memcmp(listed->cell.text, cell->text, cell->length) != 0))
        return false;
    listed->copies++;
    return true;
}

NOINLINE int32_t list_any_text(parser *self, int32_t column, bool may_overread)
{
    mbopt_parsed_rows *parsed = self->parsed;
    const mbopt_cell *cell = &self->record[column];
    const gist own = may_overread ? gist_of(cell, true) : gist_of(cell, false);
    int32_t *places = places_of(self, own, column);
    for (int i = 0; i < 2; i++)
        if (count_copy(parsed, places[i], cell, column, own))
            return places[i];
    places[1] = places[0];
    places[0] = parsed->listed_count;
    memcpy(list(parsed, cell, column)->gist, &own, sizeof own);
    return places[0];
}

/* Lists a cell unless an equal one of its column is remembered. Returns the place of either. */
MBOPT_INLINE int32_t list_text(parser *self, int32_t column, bool may_overread)
{
    const mbopt_cell *cell = &self->record[column];
    if (may_overread && cell->length <= GIST_BYTES) {
        const gist own = gist_of(cell, true);
        const int32_t place = places_of(self, own, column)[0];
        if (count_copy(self->parsed, place, cell, column, own))
            return place;
    }
    return list_any_text(self, column, may_overread);
}

/* ---- Records ---- */

static void read_record(parser *self)
{
    const mbopt_layout *layout = self->layout;
    mbopt_parsed_rows *parsed = self->parsed;
    float *values = parsed->values + (size_t)parsed->rows * layout->slots;
    /* The quick ways load whole words, and only the last few records lack text for that. */
    const bool may_overread = self->text.end - self->text.next >= MBOPT_QUICK_NUMBER_BYTES;
    for (int32_t c = 0, width = layout->width; c < width;) {
        const mbopt_file_column *column = &layout->columns[c];
        if (column->role == MBOPT_COLUMN_NUMBERS) {
            c = read_numbers(self, c, may_overread, values);
            continue;
        }
        if (column->role == MBOPT_COLUMN_TEXT)
            values[column->slot] = (float)list_text(self, c, may_overread);
        else if (column->role == MBOPT_COLUMN_LABEL)
            parsed->labels[parsed->rows] = list_text(self, c, may_overread);
        else if (column->must_be_empty && self->record[c].length)
            list(parsed, &self->record[c], c);
        c++;
    }
    parsed->lines[parsed->rows++] = parsed->line_ends;
}

/* Returns false if the record is faulty. */
static bool parse_record(parser *self)
{
    const mbopt_layout *layout = self->layout;
    mbopt_parsed_rows *parsed = self->parsed;
    const bool starts_with_quote = *self->text.next == '"';
    bool is_empty = true;
    int32_t width = 0;
    mbopt_cell_end end = MBOPT_MORE_CELLS;
    for (int32_t count; end == MBOPT_MORE_CELLS;
         width += count) { /* again only if it is too wide */
        end = mbopt_split_cells(&self->text, self->record, layout->width, &count);
        for (int32_t c = 0; is_empty && c < count; c++)
            is_empty = self->record[c].length == 0;
    }
    if (end != MBOPT_LAST_CELL) {
        parsed->quote_fault = end;
        return false;
    }
    /* With no label to show that it is no row, dropping it would put later rows out of line. */
    const bool may_be_row = !layout->has_label && layout->fills_missing && width == layout->width &&
                            (width > 1 || starts_with_quote);
    if (is_empty && !may_be_row)
        parsed->empty_rows += width > 1;
    else if (width == layout->width)
        read_record(self);
    else
        parsed->bad_width = width;
    return parsed->bad_width == 0;
}

void mbopt_parse_rows(const mbopt_layout *layout, mbopt_splitter text, size_t cells,
                      mbopt_parsed_rows *parsed)
{
    mbopt_listed_cell *listed = (mbopt_listed_cell *)(parsed + 1);
    parser self = {layout, text, (mbopt_cell *)(listed + cells), .parsed = parsed};
    float *values = (float *)(self.record + cells);
    *parsed = (mbopt_parsed_rows){.stop = text.next,
                                  .values = values,
                                  .lines = (int32_t *)(values + cells),
                                  .labels = (int32_t *)(values + cells) + cells,
                                  .listed = listed,
                                  .quote_fault = MBOPT_LAST_CELL};
    const int64_t most_rows = (int64_t)cells / layout->width;
    while (self.text.next < text.end && parsed->rows < most_rows && parse_record(&self)) {
        parsed->stop = self.text.next;
        parsed->line_ends = self.text.line_ends;
    }
}
