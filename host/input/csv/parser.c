#include "input/csv/parser.h"

#include <math.h>
#include <string.h>

#include "core/number.h"
#include "core/quick_number.h"
#include "input/csv/spelling.h"
#include "math/inline.h"

enum { HINTS = 1024, RECENT_BITS = 12, GIST_BYTES = sizeof(mbopt_two_words) };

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

/* Returns whether it is a plain number, or missing. */
__attribute__((noinline)) static bool read_any_number(const mbopt_layout *layout, mbopt_cell cell,
                                                      float *value)
{
    const char *end = cell.text + cell.length;
    if (mbopt_parse_float_with(layout->decimal, cell.text, end, value) == end && isfinite(*value))
        return true;
    *value = NAN;
    return layout->fills_missing && mbopt_cell_is_missing(cell, true);
}

static inline bool read_number(parser *self, const mbopt_cell *cell, uint32_t column, float *value)
{
    if (self->text.end - cell->text >= MBOPT_QUICK_NUMBER_BYTES && cell->length > 0) {
        bool *is_general = &self->is_general[column % HINTS];
        if (!*is_general && cell->length <= 8 &&
            mbopt_parse_short_whole(cell->text, cell->length, value))
            return true;
        if (mbopt_parse_float_quickly(self->layout->decimal, cell->text, value) ==
            cell->text + cell->length)
            return *is_general = true;
    }
    return read_any_number(self->layout, *cell, value);
}

static mbopt_listed_cell *list(mbopt_parsed_rows *parsed, const mbopt_cell *cell, int32_t column)
{
    mbopt_listed_cell *listed = &parsed->listed[parsed->listed_count++];
    *listed =
        (mbopt_listed_cell){.cell = *cell, .row = parsed->rows, .column = column, .copies = 1};
    return listed;
}

/* All of a short cell, and a blend of the two ends of a longer one. */
static inline mbopt_two_words gist_of(const mbopt_cell *cell, const char *text_end)
{
    if (cell->length > GIST_BYTES)
        return (mbopt_two_words)mbopt_bytes_at(cell->text) +
               2 * (mbopt_two_words)mbopt_bytes_at(cell->text + cell->length - GIST_BYTES);
    if (text_end - cell->text >= GIST_BYTES) {
        uint64_t words[2], masks[2];
        const mbopt_bytes mask = mbopt_first_bytes(cell->length);
        memcpy(words, cell->text, sizeof words);
        memcpy(masks, &mask, sizeof masks);
        return (mbopt_two_words){words[0] & masks[0], words[1] & masks[1]};
    }
    mbopt_two_words gist = {0};
    memcpy(&gist, cell->text, cell->length);
    return gist;
}

static inline int32_t *places_of(parser *self, mbopt_two_words gist, int32_t column)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15u, root_of_three = 0xbb67ae8584caa73bu;
    return self
        ->recent[(gist[0] * golden_ratio + (gist[1] + ((uint64_t)column << 20)) * root_of_three) >>
                 (64 - RECENT_BITS)];
}

static inline bool looks_alike(const mbopt_listed_cell *listed, const mbopt_cell *cell,
                               int32_t column, mbopt_two_words gist)
{
    return listed->gist[0] == gist[0] && listed->gist[1] == gist[1] && listed->column == column &&
           listed->cell.length == cell->length &&
           listed->cell.has_doubled_quotes == cell->has_doubled_quotes;
}

/* Lists a cell unless an equal one of its column is remembered. Returns the place of either. */
__attribute__((noinline)) static int32_t list_once_slowly(parser *self, const mbopt_cell *cell,
                                                          int32_t column)
{
    mbopt_parsed_rows *parsed = self->parsed;
    const mbopt_two_words gist = gist_of(cell, self->text.end);
    int32_t *places = places_of(self, gist, column);
    for (int i = 0; i < 2; i++) {
        mbopt_listed_cell *listed = &parsed->listed[places[i]];
        if (places[i] < parsed->listed_count && looks_alike(listed, cell, column, gist) &&
            (cell->length <= GIST_BYTES ||
             memcmp(listed->cell.text, cell->text, cell->length) == 0)) {
            listed->copies++;
            return places[i];
        }
    }
    places[1] = places[0];
    places[0] = parsed->listed_count;
    memcpy(list(parsed, cell, column)->gist, &gist, sizeof gist);
    return places[0];
}

MBOPT_INLINE int32_t list_once(parser *self, const mbopt_cell *cell, int32_t column)
{
    if (cell->length <= GIST_BYTES && self->text.end - cell->text >= GIST_BYTES) {
        const mbopt_two_words gist = gist_of(cell, self->text.end);
        const int32_t place = places_of(self, gist, column)[0];
        mbopt_listed_cell *listed = &self->parsed->listed[place];
        if (place < self->parsed->listed_count && looks_alike(listed, cell, column, gist)) {
            listed->copies++;
            return place;
        }
    }
    return list_once_slowly(self, cell, column);
}

static void read_record(parser *self)
{
    const mbopt_layout *layout = self->layout;
    mbopt_parsed_rows *parsed = self->parsed;
    float *values = parsed->values + (size_t)parsed->rows * layout->slots;
    const mbopt_file_column *column = layout->columns;
    const mbopt_cell *cell = self->record;
    for (int32_t c = 0, width = layout->width; c < width; c++, column++, cell++) {
        if (column->role == MBOPT_COLUMN_TEXT)
            values[column->slot] = (float)list_once(self, cell, c);
        else if (column->role == MBOPT_COLUMN_LABEL)
            parsed->labels[parsed->rows] = list_once(self, cell, c);
        else if (column->role == MBOPT_COLUMN_NUMBERS
                     ? !read_number(self, cell, c, &values[column->slot])
                     : column->must_be_empty && cell->length)
            list(parsed, cell, c);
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
