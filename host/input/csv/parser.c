#include "input/csv/parser.h"

#include <endian.h>
#include <math.h>
#include <string.h>

#include "core/number.h"
#include "input/csv/spelling.h"

enum { RECENT_BITS = 12 };

size_t mbopt_parsed_rows_bytes(size_t cells)
{
    return sizeof(mbopt_parsed_rows) +
           cells * (sizeof(mbopt_listed_cell) + sizeof(float) + sizeof(int32_t));
}

/* Counts the digits among eight bytes, up to the first other one, and reads them with no branch. */
static inline int parse_eight_bytes(const char *text, uint32_t *number)
{
    uint64_t bytes;
    memcpy(&bytes, text, sizeof bytes);
    bytes = le64toh(bytes) ^ 0x3030303030303030u;
    const uint64_t others = (bytes | (bytes + 0x7676767676767676u)) & 0x8080808080808080u;
    const int count = others ? __builtin_ctzll(others) / 8 : 8;
    bytes = bytes << (32 - 4 * count) << (32 - 4 * count);
    bytes = (bytes * 10 + (bytes >> 8)) & 0x00ff00ff00ff00ffu;
    bytes = (bytes * 100 + (bytes >> 16)) & 0x0000ffff0000ffffu;
    *number = (uint32_t)(bytes * 10000 + (bytes >> 32));
    return count;
}

/* Short numbers would cost the general parser more in wrong guesses at their sign and length than
 * in work. A float holds their digits and their power of ten exactly, so one division rounds them
 * rightly. NULL for any other number. */
static inline const char *parse_short_number(const char *text, const char *end, char decimal,
                                             float *value)
{
    enum { LONGEST = 1 + 8 + 1 + 8 };
    static const uint32_t tens[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    static const float signs[] = {1.0f, -1.0f};
    if (end - text <= LONGEST)
        return NULL;
    const bool negative = *text == '-';
    uint32_t whole, fraction = 0;
    const int digits = parse_eight_bytes(text + negative, &whole);
    const char *next = text + negative + digits;
    int places = 0;
    if (*next == decimal) {
        places = parse_eight_bytes(next + 1, &fraction);
        next += 1 + places;
    }
    const uint64_t all = (uint64_t)whole * tens[places] + fraction;
    *value = signs[negative] * (float)(int64_t)all / (float)tens[places];
    const bool goes_on = mbopt_is_digit(*next) || *next == 'e' || *next == 'E';
    return digits == 0 || all > 1 << 24 || goes_on ? NULL : next;
}

/* Nearly every cell of a large file: a bare number, read without being split first. */
static inline mbopt_cell_end take_bare_number(mbopt_splitter *text, char decimal, bool *was_long,
                                              float *value)
{
    enum { LONG_NUMBER = 12 }; /* after which the next is likely to be long too */
    mbopt_skip_padding(text);
    const char *stop = *was_long ? NULL : parse_short_number(text->next, text->end, decimal, value);
    if (!stop) {
        stop = mbopt_parse_float_with(decimal, text->next, text->end, value);
        *was_long = stop && stop - text->next >= LONG_NUMBER;
    }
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

/* From its two ends, which is enough for a cache. */
static uint32_t rough_hash(mbopt_cell cell, int32_t column)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15u;
    uint32_t first = 0, last = 0;
    if (cell.length >= (int32_t)sizeof first) {
        memcpy(&first, cell.text, sizeof first);
        memcpy(&last, cell.text + cell.length - sizeof last, sizeof last);
    } else {
        for (int32_t i = 0; i < cell.length; i++)
            first = first << 8 | (uint8_t)cell.text[i];
    }
    const uint64_t place = ((uint64_t)column << 16 | cell.length) * golden_ratio;
    return (uint32_t)((((uint64_t)last << 32 | first) + place) * golden_ratio >>
                      (64 - RECENT_BITS));
}

/* Most categories are covered by three overlapping words, and need no call. */
static bool same_text(const char *a, const char *b, int32_t length)
{
    if (length < 4 || length > 12)
        return memcmp(a, b, length) == 0;
    const int32_t middle = length / 2 - 2, last = length - 4;
    return memcmp(a, b, 4) == 0 && memcmp(a + middle, b + middle, 4) == 0 &&
           memcmp(a + last, b + last, 4) == 0;
}

static bool is_copy(const mbopt_listed_cell *listed, mbopt_cell cell, int32_t column)
{
    return listed->column == column && listed->cell.length == cell.length &&
           listed->cell.has_doubled_quotes == cell.has_doubled_quotes &&
           same_text(listed->cell.text, cell.text, cell.length);
}

static void count_copies(const mbopt_layout *layout, mbopt_parsed_rows *parsed)
{
    for (int32_t c = 0; c < layout->width; c++) {
        const float *places = parsed->values + layout->columns[c].slot;
        for (int64_t i = 0; layout->columns[c].role == MBOPT_COLUMN_TEXT && i < parsed->rows; i++)
            parsed->listed[(int32_t)places[i * layout->slots]].copies++;
    }
}

/* `recent` caches places in the list by their hash. Returns false if the record is faulty. */
static bool parse_record(const mbopt_layout *layout, mbopt_splitter *text, int32_t *recent,
                         mbopt_parsed_rows *parsed)
{
    static const mbopt_file_column surplus = {.role = MBOPT_COLUMN_IGNORED};
    float *values = parsed->values + (size_t)parsed->rows * layout->slots;
    const bool has_bare_numbers = layout->decimal != layout->separator;
    int32_t width = 0, listed = parsed->listed_count;
    const bool starts_with_quote = *text->next == '"';
    bool is_empty = true, was_long = false;
    for (mbopt_cell_end end = MBOPT_MORE_CELLS; end == MBOPT_MORE_CELLS; width++) {
        const mbopt_file_column *column =
            width < layout->width ? &layout->columns[width] : &surplus;
        const bool is_number = column->role == MBOPT_COLUMN_NUMBERS;
        if (is_number && has_bare_numbers &&
            (end = take_bare_number(text, layout->decimal, &was_long, &values[column->slot])) !=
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
        bool is_listed =
            column->role == MBOPT_COLUMN_LABEL || (column->must_be_empty && cell.length);
        if (is_number) {
            is_listed = !read_number(layout, cell, &values[column->slot]);
        } else if (column->role == MBOPT_COLUMN_TEXT) {
            int32_t *place = &recent[rough_hash(cell, width)];
            is_listed = *place >= listed || !is_copy(&parsed->listed[*place], cell, width);
            if (is_listed)
                *place = listed;
            values[column->slot] = (float)*place;
        }
        if (is_listed)
            parsed->listed[listed++] =
                (mbopt_listed_cell){.cell = cell, .row = parsed->rows, .column = width};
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
    int32_t recent[1 << RECENT_BITS] = {0};
    const int64_t most_rows = (int64_t)cells / layout->width;
    while (text.next < text.end && parsed->rows < most_rows &&
           parse_record(layout, &text, recent, parsed)) {
        parsed->stop = text.next;
        parsed->line_ends = text.line_ends;
    }
    count_copies(layout, parsed);
}
