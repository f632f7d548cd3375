#include "input/csv/parser.h"

#include <math.h>

#include "core/number.h"
#include "input/csv/spelling.h"

size_t mbopt_parsed_rows_bytes(size_t cells)
{
    return sizeof(mbopt_parsed_rows) +
           cells * (sizeof(mbopt_listed_cell) + sizeof(float) + sizeof(int32_t));
}

/* Pixels and counts are too short to repay the general parser. NULL for any other number. */
static inline const char *parse_short_count(const char *text, char decimal, float *value)
{
    enum { MOST_DIGITS = 7 }; /* all of which a float holds */
    const char *next = text;
    int count = 0;
    for (; mbopt_is_digit(*next) && next - text < MOST_DIGITS; next++)
        count = 10 * count + (*next - '0');
    *value = (float)count;
    const bool goes_on = *next == decimal || mbopt_is_digit(*next) || *next == 'e' || *next == 'E';
    return next == text || goes_on ? NULL : next;
}

/* Nearly every cell of a large file: a bare number, read without being split first. */
static inline mbopt_cell_end take_bare_number(mbopt_splitter *text, char decimal, float *value)
{
    mbopt_skip_padding(text);
    const char *stop = parse_short_count(text->next, decimal, value);
    if (!stop)
        stop = mbopt_parse_float_with(decimal, text->next, text->end, value);
    return stop && isfinite(*value) ? mbopt_end_cell(text, stop) : MBOPT_NO_CELL_END;
}

/* A quoted number, or a missing one. */
static bool read_number(const mbopt_layout *layout, mbopt_cell cell, float *value)
{
    const char *end = cell.text + cell.length;
    if (mbopt_parse_float_with(layout->decimal, cell.text, end, value) == end && isfinite(*value))
        return true;
    *value = NAN;
    return layout->fills_missing && mbopt_cell_is_missing(cell, true);
}

/* Returns false if the record is faulty. */
static bool parse_record(const mbopt_layout *layout, mbopt_splitter *text,
                         mbopt_parsed_rows *parsed)
{
    static const mbopt_file_column surplus = {.role = MBOPT_COLUMN_IGNORED};
    float *values = parsed->values + (size_t)parsed->rows * layout->slots;
    const bool has_bare_numbers = layout->decimal != layout->separator;
    int32_t width = 0, listed = parsed->listed_count;
    const bool starts_with_quote = *text->next == '"';
    bool is_empty = true;
    for (mbopt_cell_end end = MBOPT_MORE_CELLS; end == MBOPT_MORE_CELLS; width++) {
        const mbopt_file_column *column =
            width < layout->width ? &layout->columns[width] : &surplus;
        const bool is_number = column->role == MBOPT_COLUMN_NUMBERS;
        if (is_number && has_bare_numbers &&
            (end = take_bare_number(text, layout->decimal, &values[column->slot])) !=
                MBOPT_NO_CELL_END) {
            is_empty = false;
            continue;
        }
        mbopt_cell cell;
        end = mbopt_split_cell(text, &cell);
        if (end > MBOPT_LAST_CELL) {
            parsed->quote_fault = end;
            return false;
        }
        is_empty &= cell.length == 0;
        if (is_number
                ? !read_number(layout, cell, &values[column->slot])
                : column->role != MBOPT_COLUMN_IGNORED || (column->must_be_empty && cell.length))
            parsed->listed[listed++] = (mbopt_listed_cell){cell, parsed->rows, width};
    }
    /* With no label to show that it is no row, dropping it would put later rows out of line. */
    const bool may_be_row = !layout->has_label && layout->fills_missing && width == layout->width &&
                            (width > 1 || starts_with_quote);
    if (is_empty && !may_be_row) {
        parsed->empty_rows += width > 1;
    } else if (width == layout->width) {
        parsed->lines[parsed->rows++] = parsed->line_ends;
        parsed->listed_count = listed;
    } else {
        parsed->bad_width = width;
    }
    return parsed->bad_width == 0;
}

void mbopt_parse_rows(const mbopt_layout *layout, mbopt_splitter text, size_t cells,
                      mbopt_parsed_rows *parsed)
{
    mbopt_listed_cell *listed = (mbopt_listed_cell *)(parsed + 1);
    float *values = (float *)(listed + cells);
    *parsed = (mbopt_parsed_rows){.stop = text.next,
                                  .values = values,
                                  .lines = (int32_t *)(values + cells),
                                  .listed = listed,
                                  .quote_fault = MBOPT_LAST_CELL};
    const int64_t most_rows = (int64_t)cells / layout->width;
    while (text.next < text.end && parsed->rows < most_rows &&
           parse_record(layout, &text, parsed)) {
        parsed->stop = text.next;
        parsed->line_ends = text.line_ends;
    }
}
