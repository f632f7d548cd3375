#include "input/csv/table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/number.h"
#include "data/labels.h"
#include "input/csv/spelling.h"
#include "model/model.h"

#define NO_LABEL ((uint32_t)MBOPT_MAX_ROWS)

/* A cell that the parser left to the table. */
typedef struct {
    mbopt_cell cell;
    int32_t column;
    int32_t count; /* of the cells that it stands for */
    int64_t line;
} placed_cell;

static bool learn_categories(mbopt_table *table, const mbopt_recipe *recipe)
{
    for (int32_t c = 0, slot = 0; c < recipe->column_count; c++) {
        const mbopt_recipe_column *column = &recipe->columns[c];
        for (int32_t k = 0; column->role == MBOPT_COLUMN_TEXT && k < column->features; k++) {
            const char *category = mbopt_recipe_category(recipe, column, k);
            if (!mbopt_dictionary_add(&table->categories, slot, category, strlen(category)))
                return false;
        }
        slot += mbopt_column_is_input(column->role);
    }
    if (!mbopt_block_reserve(&table->ranks, table->categories.count * sizeof(int32_t)))
        return false;
    for (int32_t id = 0; id < table->categories.count; id++)
        ((int32_t *)table->ranks.start)[id] = id;
    return true;
}

mbopt_status mbopt_table_start(const mbopt_layout *layout, mbopt_data *data, mbopt_table *table)
{
    *table = (mbopt_table){.layout = layout,
                           .data = data,
                           .slots = calloc(layout->slots, sizeof *table->slots),
                           .sums = calloc(layout->slots, 2 * sizeof *table->sums),
                           .memory_limit = mbopt_memory_limit(),
                           .name_bytes = (int64_t)layout->names.text_bytes};
    const mbopt_model *model = layout->options->model;
    if (!table->slots || !table->sums ||
        (model && model->recipe && !learn_categories(table, model->recipe)))
        return mbopt_table_no_memory(table);
    for (int32_t c = 0; c < layout->width; c++) {
        const mbopt_file_column *column = &layout->columns[c];
        if (mbopt_column_is_input(column->role))
            table->slots[column->slot] = (mbopt_slot){
                .column = c, .role = column->role, .is_undecided = column->is_undecided};
    }
    return MBOPT_OK;
}

void mbopt_table_free(mbopt_table *table)
{
    free(table->slots);
    free(table->sums);
    mbopt_block_free(&table->cells);
    mbopt_block_free(&table->kinds);
    mbopt_block_free(&table->ranks);
    mbopt_dictionary_free(&table->categories);
}

mbopt_status mbopt_table_reject(const mbopt_table *table, int64_t line, int32_t column,
                                mbopt_cell cell, const char *problem)
{
    const mbopt_layout *layout = table->layout;
    char name[sizeof(mbopt_excerpt) + 8] = "";
    if (layout->has_header)
        snprintf(name, sizeof name, " ('%s')", mbopt_layout_name(layout, column).text);
    return mbopt_fail(MBOPT_ERR_DATA, "%s: line %" PRId64 ", column %d%s: '%s' %s", layout->file,
                      line, column + 1, name, mbopt_cell_excerpt(cell).text, problem);
}

static mbopt_status reject(const mbopt_table *table, const placed_cell *at, const char *problem)
{
    return mbopt_table_reject(table, at->line, at->column, at->cell, problem);
}

/* Returns whether it is the first. */
static bool sight(mbopt_sighting *sighting, const placed_cell *at)
{
    const bool is_first = sighting->count == 0;
    if (is_first)
        *sighting = (mbopt_sighting){0, at->line, at->column, mbopt_cell_excerpt(at->cell)};
    sighting->count += at->count;
    return is_first;
}

/* Checks a number that is not plain, and notes it for a remark. */
static mbopt_status admit_dressed(mbopt_table *table, const placed_cell *at,
                                  const mbopt_plain_number *plain)
{
    mbopt_plain_number other;
    if (plain->groups_by_mark && !table->layout->is_decimal_known &&
        mbopt_cell_to_plain(at->cell, ',', &other))
        return reject(table, at,
                      "may have a decimal comma, or a comma between thousands; add --decimal comma "
                      "or --decimal point");
    if (plain->is_dressed && sight(&table->dressed, at))
        mbopt_parse_float(plain->text, plain->text + plain->length, &table->first_dressed);
    return MBOPT_OK;
}

static const char *explain_bad_number(const mbopt_layout *layout, mbopt_cell cell)
{
    mbopt_plain_number plain;
    if (mbopt_cell_to_plain(cell, mbopt_other_mark(layout->decimal), &plain))
        return layout->decimal == ','
                   ? "has a decimal point, but the file is read with decimal commas; see --decimal"
                   : "has a decimal comma, but the file is read with decimal points; see --decimal";
    if (mbopt_cell_kind_of(cell) == MBOPT_CELL_NUMBER)
        return "is not a finite number";
    if (!mbopt_is_utf8(cell.text, cell.length))
        return MBOPT_NOT_UTF8;
    return layout->options->model ? "is not a number, as its column was in training"
                                  : MBOPT_STRAY_WORD;
}

static mbopt_status read_number(mbopt_table *table, const placed_cell *at, float *value)
{
    const mbopt_layout *layout = table->layout;
    *value = NAN;
    if (mbopt_cell_is_missing(at->cell, true))
        return layout->fills_missing
                   ? MBOPT_OK
                   : reject(table, at,
                            "is missing, and only a model trained on CSV has means to fill it");
    mbopt_plain_number plain;
    if (!mbopt_cell_to_plain(at->cell, layout->decimal, &plain))
        return reject(table, at, explain_bad_number(layout, at->cell));
    mbopt_parse_float(plain.text, plain.text + plain.length, value);
    return isfinite(*value) ? admit_dressed(table, at, &plain)
                            : reject(table, at, "is too large for float32");
}

static mbopt_status add_category(mbopt_table *table, int32_t slot, const placed_cell *at)
{
    const int32_t id = table->categories.count;
    table->name_bytes +=
        mbopt_dictionary_at(&table->layout->names, at->column)->length + 1 + at->cell.length;
    if (id == MBOPT_MAX_CATEGORIES || table->name_bytes > MBOPT_MAX_ALL_NAMES_BYTES) {
        const mbopt_slot *most = table->slots;
        for (int32_t s = 1; s < table->layout->slots; s++)
            most = table->slots[s].categories > most->categories ? &table->slots[s] : most;
        return mbopt_fail(MBOPT_ERR_DATA,
                          "%s: line %" PRId64 ": its text columns are over the limit of %d "
                          "categories, or %d bytes of names; '%s' has %d, so leave it out with "
                          "--ignore-columns",
                          table->layout->file, at->line, MBOPT_MAX_CATEGORIES,
                          MBOPT_MAX_ALL_NAMES_BYTES,
                          mbopt_layout_name(table->layout, most->column).text, most->categories);
    }
    if (!mbopt_block_reserve(&table->kinds, id + 1) ||
        !mbopt_dictionary_add(&table->categories, slot, at->cell.text, at->cell.length))
        return mbopt_table_no_memory(table);
    const mbopt_cell_kind kind = mbopt_cell_kind_of(at->cell);
    ((uint8_t *)table->kinds.start)[id] = kind;
    mbopt_slot *own = &table->slots[slot];
    own->categories++;
    if (kind == MBOPT_CELL_WORD && !own->first_word_line) {
        own->first_word_line = at->line;
        own->first_word = id;
    }
    return MBOPT_OK;
}

static mbopt_status read_category(mbopt_table *table, int32_t slot, placed_cell at, float *value)
{
    *value = NAN;
    if (mbopt_cell_is_missing(at.cell, false))
        return MBOPT_OK;
    char room[MBOPT_MAX_NAME_BYTES];
    const char *problem = mbopt_cell_to_name(&at.cell, room);
    if (problem)
        return reject(table, &at, problem);
    int32_t id = mbopt_dictionary_find(&table->categories, slot, at.cell.text, at.cell.length);
    if (id < 0 && !mbopt_is_utf8(at.cell.text, at.cell.length))
        return reject(table, &at, MBOPT_NOT_UTF8);
    if (table->layout->options->model) {
        if (id < 0)
            sight(&table->unseen, &at);
        *value = id < 0 ? MBOPT_UNSEEN_CATEGORY : (float)id;
        return MBOPT_OK;
    }
    if (id < 0) {
        id = table->categories.count;
        const mbopt_status status = add_category(table, slot, &at);
        if (status != MBOPT_OK)
            return status;
    }
    const mbopt_cell_kind kind = ((const uint8_t *)table->kinds.start)[id];
    table->slots[slot].numbers += kind == MBOPT_CELL_NUMBER ? at.count : 0;
    table->slots[slot].words += kind == MBOPT_CELL_WORD ? at.count : 0;
    *value = (float)id;
    return MBOPT_OK;
}

/* 5% stays as it is, since 0.05 could not be a class. */
static mbopt_status read_label(mbopt_table *table, placed_cell at, uint32_t *label)
{
    mbopt_labels *labels = table->data->labels;
    *label = NO_LABEL;
    if (!labels)
        return MBOPT_OK;
    if (mbopt_cell_is_missing(at.cell, false)) {
        if (!labels->first_missing)
            labels->first_missing = at.line;
        return MBOPT_OK;
    }
    mbopt_plain_number plain;
    char room[MBOPT_MAX_NAME_BYTES];
    mbopt_status status = MBOPT_OK;
    if (mbopt_cell_to_plain(at.cell, table->layout->decimal, &plain) && !plain.is_percent) {
        status = admit_dressed(table, &at, &plain);
        at.cell = (mbopt_cell){plain.text, plain.length, false};
    }
    mbopt_cell_to_name(&at.cell, room); /* labels have a lower limit of their own */
    *label = (uint32_t)labels->count;
    return status ? status : mbopt_labels_add_spelt(labels, at.cell.text, at.cell.length, at.line);
}

static mbopt_status read_cell(mbopt_table *table, placed_cell at, float *value)
{
    const mbopt_file_column *column = &table->layout->columns[at.column];
    if (column->must_be_empty)
        return reject(table, &at,
                      "is in a column that has no name, and was empty at first; name it "
                      "in a header");
    mbopt_slot *slot = &table->slots[column->slot];
    if (slot->is_undecided) {
        const mbopt_cell_kind kind = mbopt_cell_kind_of(at.cell);
        slot->is_undecided = kind == MBOPT_CELL_MISSING;
        slot->role = kind == MBOPT_CELL_WORD ? MBOPT_COLUMN_TEXT : MBOPT_COLUMN_NUMBERS;
    }
    return slot->role == MBOPT_COLUMN_TEXT ? read_category(table, column->slot, at, value)
                                           : read_number(table, &at, value);
}

/* Gives the rows from *next up to `end` the labels that earlier ones among them have been given. */
static mbopt_status repeat_labels(mbopt_labels *labels, const mbopt_parsed_rows *parsed,
                                  int32_t *next, int32_t end)
{
    mbopt_status status = MBOPT_OK;
    for (; labels && *next < end && status == MBOPT_OK; ++*next) {
        const uint32_t earlier = parsed->listed[parsed->labels[*next]].label;
        status = earlier == NO_LABEL ? MBOPT_OK : mbopt_labels_repeat(labels, earlier);
    }
    return status;
}

static mbopt_status read_listed_cells(mbopt_table *table, const mbopt_parsed_rows *parsed,
                                      int64_t line)
{
    const mbopt_layout *layout = table->layout;
    mbopt_labels *labels = layout->has_label ? table->data->labels : NULL;
    int32_t labelled_rows = 0;
    for (mbopt_listed_cell *listed = parsed->listed; listed < parsed->listed + parsed->listed_count;
         listed++) {
        const placed_cell at = {listed->cell, listed->column, listed->copies,
                                line + parsed->lines[listed->row]};
        const mbopt_file_column *column = &layout->columns[listed->column];
        mbopt_status status;
        if (column->role == MBOPT_COLUMN_LABEL) {
            status = repeat_labels(labels, parsed, &labelled_rows, listed->row);
            labelled_rows++;
            status = status ? status : read_label(table, at, &listed->label);
        } else {
            status = read_cell(table, at, &listed->value);
        }
        if (status != MBOPT_OK)
            return status;
        if (column->role == MBOPT_COLUMN_NUMBERS)
            parsed->values[(int64_t)listed->row * layout->slots + column->slot] = listed->value;
    }
    for (int32_t c = 0; c < layout->width; c++) {
        float *cells = parsed->values + layout->columns[c].slot;
        for (int64_t i = 0; layout->columns[c].role == MBOPT_COLUMN_TEXT && i < parsed->rows; i++)
            cells[i * layout->slots] = parsed->listed[(int32_t)cells[i * layout->slots]].value;
    }
    return repeat_labels(labels, parsed, &labelled_rows, parsed->rows);
}

mbopt_status mbopt_table_add(mbopt_table *table, const mbopt_parsed_rows *parsed, int64_t line)
{
    const int64_t slots = table->layout->slots, rows = table->rows + parsed->rows;
    const int64_t bytes = rows * slots * (int64_t)sizeof(float);
    if (table->data->rows_before + rows > MBOPT_MAX_ROWS)
        return mbopt_fail(MBOPT_ERR_DATA,
                          "%s: line %" PRId64 ": over the limit of %" PRId64 " rows",
                          table->layout->file, line, MBOPT_MAX_ROWS);
    if (bytes > table->memory_limit || !mbopt_block_reserve(&table->cells, bytes))
        return mbopt_fail(MBOPT_ERR_MEMORY,
                          "%s: line %" PRId64 ": no memory for %" PRId64
                          " rows, which take %.0f MB",
                          table->layout->file, line, rows, 1e-6 * (double)bytes);
    const mbopt_status status = read_listed_cells(table, parsed, line);
    if (status != MBOPT_OK)
        return status;
    memcpy(mbopt_table_row(table, table->rows), parsed->values,
           parsed->rows * slots * sizeof(float));
    table->rows = rows;
    table->empty_rows += parsed->empty_rows;
    return MBOPT_OK;
}
