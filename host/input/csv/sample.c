#include "input/csv/sample.h"

#include <inttypes.h>
#include <string.h>

#include "core/error.h"
#include "input/csv/spelling.h"

enum { VOTING_RECORDS = 100, MOST_CELLS = 4 * MBOPT_MAX_COLUMNS };

/* *end is how the last cell ended. */
static mbopt_status split_record(mbopt_sample *sample, mbopt_splitter *text, mbopt_record *record,
                                 mbopt_cell_end *end)
{
    for (*end = MBOPT_MORE_CELLS; *end == MBOPT_MORE_CELLS; record->width++) {
        const size_t index = (size_t)record->first_cell + record->width;
        if (record->width == MBOPT_MAX_COLUMNS)
            return mbopt_fail(MBOPT_ERR_DATA,
                              "%s: line %" PRId64 " is over the limit of %d columns", sample->file,
                              record->line, MBOPT_MAX_COLUMNS);
        if (!mbopt_block_reserve(&sample->cells, (index + 1) * sizeof(mbopt_cell)))
            return mbopt_fail(MBOPT_ERR_MEMORY, "no memory to read %s", sample->file);
        mbopt_cell *cell = (mbopt_cell *)sample->cells.start + index;
        int32_t count;
        *end = mbopt_split_cells(text, cell, 1, &count);
        record->filled += cell->length > 0;
    }
    return MBOPT_OK;
}

/* It stops at a fault in the quotes, which *end then tells. */
static mbopt_status split(mbopt_sample *sample, char separator, int most, mbopt_cell_end *end)
{
    mbopt_splitter text = sample->text;
    text.separator = separator;
    sample->count = 0;
    *end = MBOPT_LAST_CELL;
    for (int32_t cells = 0;;) {
        mbopt_record record = {
            .start = text.next, .line = sample->first_line + text.line_ends, .first_cell = cells};
        sample->unread = record;
        if (text.next == text.end || sample->count == most || cells > MOST_CELLS)
            return MBOPT_OK;
        const mbopt_status status = split_record(sample, &text, &record, end);
        if (status != MBOPT_OK || *end != MBOPT_LAST_CELL)
            return status;
        record.end = text.next;
        record.next_line = sample->first_line + text.line_ends;
        if (record.filled > 0) {
            sample->records[sample->count++] = record;
            cells += record.width;
        }
    }
}

static int count_of_width(const mbopt_sample *sample, int32_t width)
{
    int count = 0;
    for (int r = 0; r < sample->count; r++)
        count += sample->records[r].width == width;
    return count;
}

/* Sets the width, and returns how many records have it: 0 if nearly all are single cells. */
static int find_width(mbopt_sample *sample)
{
    int most = 0;
    sample->width = 1;
    for (int r = 0; r < sample->count && r < VOTING_RECORDS; r++) {
        const int32_t width = sample->records[r].width;
        const int count = width > 1 && width != sample->width ? count_of_width(sample, width) : 0;
        if (count > most || (count > 0 && count == most && width > sample->width)) {
            most = count;
            sample->width = width;
        }
    }
    return count_of_width(sample, 1) > 4 * most ? 0 : most;
}

static double share_of_numbers(const mbopt_sample *sample)
{
    double numbers = 0;
    for (int32_t c = 0; c < sample->width; c++)
        numbers += mbopt_cell_kind_of(mbopt_sample_cell(sample, sample->count - 1, c)) ==
                   MBOPT_CELL_NUMBER;
    return numbers / sample->width;
}

/* Then the file is that one column, whatever its cells hold. */
static bool has_lone_name_alone(const mbopt_sample *sample)
{
    bool is_alone = false;
    for (int r = 0; sample->lone_name && r < sample->count; r++)
        for (int32_t c = 0; c < sample->records[r].width; c++) {
            const mbopt_cell cell = mbopt_sample_cell(sample, r, c);
            if (strlen(sample->lone_name) != (size_t)cell.length ||
                memcmp(sample->lone_name, cell.text, cell.length) != 0)
                continue;
            if (sample->records[r].width > 1)
                return false;
            is_alone = true;
        }
    return is_alone;
}

/* The one that gives the most records the same width. A comma may be a decimal mark, so it loses a
 * tie to tabs and semicolons, and to spaces that bring out more numbers. */
static mbopt_status choose_separator(mbopt_sample *sample)
{
    char best = MBOPT_NO_SEPARATOR;
    int best_votes = 0;
    double best_share = 0;
    for (const char *candidate = "\t;,| "; *candidate; candidate++) {
        mbopt_cell_end end;
        const mbopt_status status = split(sample, *candidate, VOTING_RECORDS, &end);
        if (status != MBOPT_OK)
            return status;
        const int votes = has_lone_name_alone(sample) ? 0 : find_width(sample);
        const double share = votes ? share_of_numbers(sample) : 0;
        const bool wins_as_space =
            votes > 2 * best_votes || (best == ',' && votes >= best_votes && share > best_share);
        if (*candidate == ' ' ? wins_as_space : votes > best_votes) {
            best = *candidate;
            best_votes = votes;
            best_share = share;
        }
    }
    sample->text.separator = best;
    return MBOPT_OK;
}

mbopt_status mbopt_sample_take(mbopt_sample *sample)
{
    mbopt_cell_end end;
    mbopt_status status = sample->text.separator ? MBOPT_OK : choose_separator(sample);
    if (status == MBOPT_OK)
        status = split(sample, sample->text.separator, MBOPT_SAMPLE_RECORDS, &end);
    if (status != MBOPT_OK)
        return status;
    if (find_width(sample) == 0)
        sample->width = 1;
    if (sample->count > 0)
        return MBOPT_OK;
    return end == MBOPT_LAST_CELL
               ? mbopt_fail(MBOPT_ERR_DATA, "%s has no rows", sample->file)
               : mbopt_fail(MBOPT_ERR_DATA, "%s: line %" PRId64 " %s", sample->file,
                            sample->unread.line, mbopt_quote_problem(end));
}

mbopt_census mbopt_sample_census(const mbopt_sample *sample, int first, int32_t column)
{
    mbopt_census census = {0};
    for (int r = first; r < sample->count; r++) {
        if (sample->records[r].width != sample->width)
            continue;
        const mbopt_cell cell = mbopt_sample_cell(sample, r, column);
        const mbopt_cell_kind kind = mbopt_cell_kind_of(cell);
        census.filled += cell.length > 0;
        census.numbers += kind == MBOPT_CELL_NUMBER;
        census.words += kind == MBOPT_CELL_WORD;
    }
    return census;
}
