#include "input/csv/layout.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "input/csv/header.h"
#include "input/csv/roles.h"
#include "input/csv/spelling.h"
#include "model/model.h"

enum { NAMES_LISTED = 12 };

mbopt_excerpt mbopt_layout_name(const mbopt_layout *layout, int32_t column)
{
    const char *name = mbopt_dictionary_text(&layout->names, column);
    return mbopt_excerpt_of(name, strlen(name));
}

void mbopt_name_list_add(mbopt_name_list *list, mbopt_excerpt name)
{
    char *end = list->text + list->length;
    if (++list->count <= NAMES_LISTED)
        list->length += sprintf(end, "%s'%s'", list->count > 1 ? ", " : "", name.text);
    else
        sprintf(end, " and %d more", list->count - NAMES_LISTED);
}

static mbopt_status no_memory(const mbopt_layout *layout)
{
    return mbopt_fail(MBOPT_ERR_MEMORY, "%s: no memory for its columns", layout->file);
}

static mbopt_cell header_cell(const mbopt_sample *sample, mbopt_table_top top, int32_t column)
{
    if (!top.has_header || (top.has_row_names && column == 0))
        return (mbopt_cell){"", 0, false};
    return mbopt_header_cell(sample, top.titles, column - top.has_row_names);
}

/* A column with no name is called by its number, and a repeated name gets its number added. */
static mbopt_status add_name(mbopt_layout *layout, mbopt_cell cell, int64_t line)
{
    char room[MBOPT_MAX_NAME_BYTES], name[MBOPT_MAX_NAME_BYTES + 32];
    const int number = layout->names.count + 1;
    const char *problem = mbopt_cell_to_name(&cell, room);
    if (!problem && !mbopt_is_utf8(cell.text, cell.length))
        problem = MBOPT_NOT_UTF8;
    if (problem)
        return mbopt_fail(MBOPT_ERR_DATA, "%s: line %" PRId64 ": the name of column %d, '%s', %s",
                          layout->file, line, number, mbopt_cell_excerpt(cell).text, problem);
    int length = cell.length ? sprintf(name, "%.*s", cell.length, cell.text)
                             : sprintf(name, "column %d", number);
    if (mbopt_dictionary_find(&layout->names, 0, name, length) >= 0) {
        length += sprintf(name + length, " (column %d)", number);
        mbopt_read_remark(layout->options, "%s: two columns have one name; the later is now '%s'",
                          layout->file, mbopt_excerpt_of(name, length).text);
    }
    if (layout->names.text_bytes + length > MBOPT_MAX_ALL_NAMES_BYTES)
        return mbopt_fail(MBOPT_ERR_DATA,
                          "%s: line %" PRId64 ": the header is over the limit of %d bytes",
                          layout->file, line, MBOPT_MAX_ALL_NAMES_BYTES);
    return mbopt_dictionary_add(&layout->names, 0, name, length) ? MBOPT_OK : no_memory(layout);
}

/* Unnamed, empty columns at either side: a spreadsheet's margin, or a separator that ends each
 * line. Without names, a few rows for prediction may well have nothing in a real column. */
static void mark_margins(const mbopt_sample *sample, mbopt_table_top top, mbopt_layout *layout)
{
    const mbopt_model *model = layout->options->model;
    int64_t most = layout->width - 1;
    if (model && !top.has_header)
        most = layout->width - (model->recipe ? model->recipe->column_count : model->features + 1);
    for (int step = -1; step <= 1; step += 2)
        for (int32_t c = step < 0 ? layout->width - 1 : 0;
             most > 0 && header_cell(sample, top, c).length == 0 &&
             mbopt_sample_census(sample, top.titles + top.has_header, c).filled == 0;
             c += step, most--)
            layout->columns[c] =
                (mbopt_file_column){MBOPT_COLUMN_IGNORED, .is_spare = true, .must_be_empty = true};
}

/* pandas and R write them first, under no name. pandas calls that "Unnamed: 0" if it reads it. */
static void mark_row_names(const mbopt_sample *sample, mbopt_table_top top, mbopt_layout *layout)
{
    for (int32_t c = 0; top.has_header && c + 1 < layout->width; c++) {
        if (layout->columns[c].is_spare)
            continue;
        if (header_cell(sample, top, c).length > 0 &&
            strncmp(mbopt_dictionary_text(&layout->names, c), "Unnamed: 0", 10) != 0)
            return;
        layout->columns[c] = (mbopt_file_column){MBOPT_COLUMN_IGNORED, .is_spare = true};
    }
}

static void remark_on_row_names(const mbopt_layout *layout)
{
    for (int32_t c = 0; c < layout->width; c++)
        if (layout->columns[c].is_spare && !layout->columns[c].must_be_empty)
            mbopt_read_remark(
                layout->options,
                "%s: column %d has no name, so it is taken for row names and left out",
                layout->file, c + 1);
}

/* Each number that can be read in only one way votes. 1,234 and 1.234 can be read in both. */
static void choose_decimal(const mbopt_sample *sample, int first_row, mbopt_layout *layout)
{
    int points = 0, commas = 0, unclear_points = 0;
    for (int r = first_row; r < sample->count; r++)
        for (int32_t c = 0; c < layout->width; c++) {
            const mbopt_column_role role = layout->columns[c].role;
            if (role != MBOPT_COLUMN_NUMBERS && role != MBOPT_COLUMN_LABEL)
                continue;
            const mbopt_cell cell = mbopt_sample_cell(sample, r, c);
            mbopt_plain_number plain;
            const bool suits_point = mbopt_cell_to_plain(cell, '.', &plain);
            const bool suits_comma = mbopt_cell_to_plain(cell, ',', &plain);
            points += suits_point && !suits_comma;
            commas += suits_comma && !suits_point;
            unclear_points += suits_point && suits_comma && plain.groups_by_mark;
        }
    layout->decimal = commas > points ? ',' : '.';
    layout->is_decimal_known = points + commas > 0;
    if (commas > points)
        mbopt_read_remark(layout->options, "%s: its numbers have decimal commas", layout->file);
    else if (points == 0 && unclear_points > 0 && layout->separator == ';')
        mbopt_read_remark(layout->options,
                          "%s: points are taken for decimal marks; if they part thousands, add "
                          "--decimal comma",
                          layout->file);
}

static mbopt_status find_top(const mbopt_sample *sample, const mbopt_layout *layout,
                             mbopt_table_top *top)
{
    const mbopt_model *model = layout->options->model;
    const mbopt_recipe *recipe = model ? model->recipe : NULL;
    mbopt_dictionary known = {0};
    bool has_room = true;
    for (int32_t c = 0; has_room && recipe && recipe->has_header && c < recipe->column_count; c++)
        has_room = mbopt_dictionary_add(&known, 0, recipe->columns[c].name,
                                        strlen(recipe->columns[c].name));
    const mbopt_status status =
        has_room ? mbopt_find_header(sample, layout->options->header, recipe ? &known : NULL, top)
                 : no_memory(layout);
    mbopt_dictionary_free(&known);
    if (status == MBOPT_OK && top->titles > 0) {
        const char *title = sample->records[0].start;
        mbopt_read_remark(layout->options,
                          "%s: the table starts on line %" PRId64
                          "; skipped a title above it, '%s'",
                          layout->file, sample->records[top->titles].line,
                          mbopt_excerpt_of(title, strcspn(title, "\r\n")).text);
    }
    return status;
}

mbopt_status mbopt_layout_find(const mbopt_sample *sample, const mbopt_read_options *options,
                               mbopt_layout *layout)
{
    *layout = (mbopt_layout){.file = sample->file,
                             .options = options,
                             .separator = sample->text.separator,
                             .decimal = options->decimal,
                             .is_decimal_known = options->decimal != 0,
                             .width = sample->width,
                             .columns = calloc(sample->width, sizeof *layout->columns)};
    mbopt_table_top top;
    mbopt_status status = layout->columns ? find_top(sample, layout, &top) : no_memory(layout);
    for (int32_t c = 0; c < layout->width && status == MBOPT_OK; c++)
        status = add_name(layout, header_cell(sample, top, c), sample->records[top.titles].line);
    if (status != MBOPT_OK)
        return status;
    const int first_row = top.titles + top.has_header;
    layout->has_header = top.has_header;
    const mbopt_record *first = &sample->records[top.titles];
    layout->rows_start = top.has_header ? first->end : first->start;
    layout->rows_line = top.has_header ? first->next_line : first->line;
    layout->fills_missing = !options->model || options->model->recipe;
    mark_margins(sample, top, layout);
    mark_row_names(sample, top, layout);
    status = mbopt_assign_roles(sample, first_row, layout);
    if (status != MBOPT_OK)
        return status;
    remark_on_row_names(layout);
    if (!layout->decimal)
        choose_decimal(sample, first_row, layout);
    return MBOPT_OK;
}

void mbopt_layout_free(mbopt_layout *layout)
{
    free(layout->columns);
    mbopt_dictionary_free(&layout->names);
}
