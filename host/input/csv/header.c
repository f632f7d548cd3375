#include "input/csv/header.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "core/error.h"
#include "core/number.h"
#include "input/csv/spelling.h"

enum { LEAST_COUNTED_NAMES = 3, LEAST_ORDERED_NAMES = 4, LEAST_ROWS_TO_RECUR = 10 };

typedef enum { IS_ROW, IS_HEADER, IS_UNCLEAR } verdict;

int mbopt_label_name_rank(const char *name, size_t length)
{
    static const char *const names[] = {"class", "target", "label"};
    for (int i = 0; i < (int)(sizeof names / sizeof *names); i++)
        if (length == strlen(names[i]) && strncasecmp(name, names[i], length) == 0)
            return i + 1;
    return 0;
}

static bool is_word(const mbopt_sample *sample, int record, int32_t column)
{
    return mbopt_cell_kind_of(mbopt_sample_cell(sample, record, column)) == MBOPT_CELL_WORD;
}

static bool is_count(mbopt_cell cell)
{
    return cell.length > 0 && strspn(cell.text, "0123456789") >= (size_t)cell.length;
}

static bool holds_numbers(const mbopt_sample *sample, int first, int32_t column)
{
    const mbopt_census census = mbopt_sample_census(sample, first, column);
    return mbopt_are_numbers(census.numbers, census.words);
}

static bool recurs(const mbopt_sample *sample, int record, int32_t column)
{
    const mbopt_cell cell = mbopt_sample_cell(sample, record, column);
    for (int r = record + 1; r < sample->count; r++) {
        const mbopt_cell other = mbopt_sample_cell(sample, r, column);
        if (other.length == cell.length && memcmp(other.text, cell.text, cell.length) == 0)
            return true;
    }
    return false;
}

/* The cells of a record that may be a header. */
typedef struct {
    int words_over_numbers, other_words, numbers;
    int known_words, known_numbers; /* names from training */
    bool names_label;
    bool rise, fall, count_from_0; /* its numbers, as years, wavelengths or pandas' names do */
} evidence;

mbopt_cell mbopt_header_cell(const mbopt_sample *sample, int record, int32_t column)
{
    mbopt_cell cell = mbopt_sample_cell(sample, record, column);
    if (column == 0 && cell.length > 2 && memcmp(cell.text, "# ", 2) == 0) { /* as NumPy writes */
        cell.text += 2;
        cell.length -= 2;
    }
    return cell;
}

static bool is_known_name(const mbopt_dictionary *known, mbopt_cell cell)
{
    char room[MBOPT_MAX_NAME_BYTES];
    return known && !mbopt_cell_to_name(&cell, room) &&
           mbopt_dictionary_find(known, 0, cell.text, cell.length) >= 0;
}

static evidence gather_evidence(const mbopt_sample *sample, int record,
                                const mbopt_dictionary *known)
{
    evidence found = {.rise = true, .fall = true, .count_from_0 = true};
    float previous = NAN;
    for (int32_t c = 0; c < sample->records[record].width; c++) {
        const mbopt_cell cell = mbopt_sample_cell(sample, record, c);
        const mbopt_cell_kind kind = mbopt_cell_kind_of(cell);
        const bool is_known = is_known_name(known, mbopt_header_cell(sample, record, c));
        if (kind == MBOPT_CELL_WORD) {
            found.known_words += is_known;
            found.names_label |= mbopt_label_name_rank(cell.text, cell.length) > 0;
            ++*(holds_numbers(sample, record + 1, c) ? &found.words_over_numbers
                                                     : &found.other_words);
        } else if (kind == MBOPT_CELL_NUMBER) {
            float value = 0;
            const char *end = cell.text + cell.length;
            const bool is_plain = mbopt_parse_float(cell.text, end, &value) == end;
            found.rise &= is_plain && !(value <= previous);
            found.fall &= is_plain && !(value >= previous);
            found.count_from_0 &= value == (float)found.numbers && is_count(cell);
            found.known_numbers += is_known;
            found.numbers++;
            previous = value;
        }
    }
    return found;
}

/* Names are unlike any of the values below them. */
static bool has_unique_words(const mbopt_sample *sample, int record)
{
    for (int32_t c = 0; c < sample->width; c++)
        if (is_word(sample, record, c) && recurs(sample, record, c))
            return false;
    return true;
}

static verdict judge_beside_training(evidence found, const mbopt_dictionary *known)
{
    const bool knows_every_name = found.known_numbers == found.numbers && found.numbers > 1 &&
                                  (found.rise || found.fall) && found.numbers + 1 >= known->count;
    /* One alone may be a category that a column is named after. */
    const bool knows_names = 2 * found.known_words > found.other_words || found.known_words > 2 ||
                             (found.known_words > 0 && found.words_over_numbers > 0);
    if (knows_names || knows_every_name || found.words_over_numbers > found.numbers)
        return IS_HEADER;
    return found.words_over_numbers > 0 ? IS_UNCLEAR : IS_ROW;
}

static verdict judge_alone(const mbopt_sample *sample, int record, evidence found)
{
    const int32_t last = sample->width - 1;
    const bool is_ordered = found.rise || found.fall;
    const bool is_unique = has_unique_words(sample, record);
    const bool is_from_pandas =
        found.count_from_0 && found.numbers >= LEAST_COUNTED_NAMES &&
        (found.numbers > LEAST_COUNTED_NAMES || !recurs(sample, record, last));
    if (found.words_over_numbers > found.numbers ||
        (is_unique && (is_from_pandas || found.names_label)))
        return IS_HEADER;
    if (found.words_over_numbers > 0) /* the label's name, or else a stray word in a row */
        return is_ordered && is_unique && found.numbers > 1 && is_word(sample, record, last)
                   ? IS_HEADER
                   : IS_UNCLEAR;
    if (found.other_words == 0 || !is_unique)
        return IS_ROW;
    if (found.numbers == 0)
        return IS_HEADER;
    return is_ordered && found.numbers >= LEAST_ORDERED_NAMES &&
                   sample->count - record > LEAST_ROWS_TO_RECUR
               ? IS_UNCLEAR
               : IS_ROW;
}

static verdict judge(const mbopt_sample *sample, int record, const mbopt_dictionary *known)
{
    const evidence found = gather_evidence(sample, record, known);
    const verdict alone = judge_alone(sample, record, found);
    const bool is_confirmed = found.known_words + found.known_numbers > 0 && alone == IS_HEADER;
    return !known || is_confirmed ? alone : judge_beside_training(found, known);
}

/* A spreadsheet pads a title with empty cells. */
static bool spans_table(const mbopt_sample *sample, int record)
{
    const mbopt_record *own = &sample->records[record];
    if (own->width != sample->width)
        return false;
    if (own->filled == 1 && own->width > 1)
        return !is_word(sample, record, 0);
    return own->filled > 2 || 2 * own->filled >= own->width || !is_word(sample, record, 0);
}

/* The first record that spans the table, or else the first that has its width. */
static int first_of_table(const mbopt_sample *sample)
{
    for (int r = 0; r < sample->count; r++)
        if (spans_table(sample, r))
            return r;
    for (int r = 0; r < sample->count; r++)
        if (sample->records[r].width == sample->width)
            return r;
    return 0;
}

static bool is_all_words(const mbopt_sample *sample, int record)
{
    for (int32_t c = 0; c < sample->records[record].width && c < sample->width; c++)
        if (!is_word(sample, record, c))
            return false;
    return true;
}

/* Two or more, all different, and none a fraction. */
static bool starts_with_row_names(const mbopt_sample *sample, int first)
{
    for (int r = first; r < sample->count; r++) {
        const mbopt_cell cell = mbopt_sample_cell(sample, r, 0);
        if (!(is_count(cell) || is_word(sample, r, 0)) || recurs(sample, r, 0))
            return false;
    }
    return sample->count - first > 1;
}

/* One that is a cell short or over, because of row names, or a separator at the end of a line. */
static bool find_uneven_header(const mbopt_sample *sample, int record, mbopt_table_top *top)
{
    const int32_t width = sample->width, over = sample->records[record].width - width;
    if ((over != 1 && over != -1) || !is_all_words(sample, record))
        return false;
    const bool has_spare_separator =
        over > 0 ? mbopt_sample_cell(sample, record, width).length == 0
                 : mbopt_sample_census(sample, record + 1, width - 1).filled == 0;
    const bool has_row_names =
        over < 0 && width > 2 && !has_spare_separator && starts_with_row_names(sample, record + 1);
    if (has_spare_separator || has_row_names)
        *top = (mbopt_table_top){record, true, has_row_names};
    return has_spare_separator || has_row_names;
}

/* Above a table with no header, only a comment or a phrase alone on its line is sure to be no row.
 */
static bool is_surely_title(const mbopt_sample *sample, int record)
{
    const mbopt_record *own = &sample->records[record];
    if (!is_word(sample, record, 0))
        return false;
    if (own->width == 1 || *own->start == '#')
        return true;
    if (sample->text.separator == ' ')
        return is_all_words(sample, record) && own->width != sample->width;
    return own->filled == 1 && holds_numbers(sample, record + 1, 0);
}

mbopt_status mbopt_find_header(const mbopt_sample *sample, mbopt_header wanted,
                               const mbopt_dictionary *known, mbopt_table_top *top)
{
    const int first = first_of_table(sample);
    const verdict found = wanted == MBOPT_HEADER_NO ? IS_ROW : judge(sample, first, known);
    *top = (mbopt_table_top){first, true, false};
    /* A row may repeat a name or two of the uneven header above it. */
    const bool is_outdone = known && first > 0 &&
                            gather_evidence(sample, first - 1, known).known_words >
                                gather_evidence(sample, first, known).known_words;
    if (found == IS_HEADER && !is_outdone)
        return MBOPT_OK;
    if (wanted != MBOPT_HEADER_NO && first > 0 && find_uneven_header(sample, first - 1, top))
        return MBOPT_OK;
    if (found == IS_HEADER)
        return MBOPT_OK;
    if (found == IS_UNCLEAR && wanted == MBOPT_HEADER_AUTO)
        return mbopt_fail(MBOPT_ERR_DATA,
                          "%s: line %" PRId64 " has both numbers and words, and may be a header or "
                          "a row; add --header yes or --header no",
                          sample->file, sample->records[first].line);
    *top = (mbopt_table_top){.has_header = wanted == MBOPT_HEADER_YES};
    while (top->titles < first && is_surely_title(sample, top->titles))
        top->titles++;
    const mbopt_record *next = &sample->records[top->titles];
    if (next->width == sample->width)
        return MBOPT_OK;
    return mbopt_fail(MBOPT_ERR_DATA,
                      "%s: line %" PRId64 " has %d cells, but the table has %d columns; if it is "
                      "not part of the table, add --skip-lines %" PRId64,
                      sample->file, next->line, next->width, sample->width,
                      sample->records[first].line - 1);
}
