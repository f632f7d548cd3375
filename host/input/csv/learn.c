#include "input/csv/learn.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"

enum { LEAST_ROWS_OF_IDENTIFIERS = 20 };

/* The sample may have shown only a stray word of a column of numbers. */
static mbopt_status check_text_columns(const mbopt_table *table)
{
    for (const mbopt_slot *slot = table->slots; slot < table->slots + table->layout->slots;
         slot++) {
        if (table->layout->columns[slot->column].is_declared || slot->words == 0 ||
            !mbopt_are_numbers(slot->numbers, slot->words))
            continue;
        const char *word = mbopt_dictionary_text(&table->categories, slot->first_word);
        return mbopt_table_reject(table, slot->first_word_line, slot->column,
                                  (mbopt_cell){word, (int32_t)strlen(word), false},
                                  MBOPT_STRAY_WORD);
    }
    return MBOPT_OK;
}

void mbopt_table_add_to_sums(const mbopt_table *table)
{
    const int32_t slots = table->layout->slots;
    double *sums = table->sums, *counts = sums + slots;
    for (int64_t i = 0; i < table->rows; i++) {
        const float *row = mbopt_table_row(table, i);
#pragma omp simd
        for (int32_t s = 0; s < slots; s++) {
            const float value = row[s], weight = isnan(value) ? 0.0f : 1.0f;
            sums[s] += isnan(value) ? 0.0f : value;
            counts[s] += weight;
        }
    }
}

static void find_means(const mbopt_table *table, double *means)
{
    mbopt_table_add_to_sums(table);
    for (int32_t s = 0, slots = table->layout->slots; s < slots; s++)
        means[s] = table->sums[s] / fmax(table->sums[slots + s], 1);
}

static int compare_categories(const void *left, const void *right, void *categories)
{
    const int32_t a = *(const int32_t *)left, b = *(const int32_t *)right;
    const int32_t gap =
        mbopt_dictionary_at(categories, a)->group - mbopt_dictionary_at(categories, b)->group;
    return gap ? gap
               : strcmp(mbopt_dictionary_text(categories, a), mbopt_dictionary_text(categories, b));
}

/* So that features do not depend on the order of the rows. `sorted` gets the old ids in their new
 * order. */
static void sort_categories(mbopt_table *table, int32_t *sorted)
{
    const int32_t count = table->categories.count;
    int32_t *ranks = table->ranks.start;
    for (int32_t id = 0; id < count; id++)
        sorted[id] = id;
    qsort_r(sorted, count, sizeof *sorted, compare_categories, &table->categories);
    for (int32_t rank = 0; rank < count; rank++)
        ranks[sorted[rank]] = rank;
}

static mbopt_status write_recipe(const mbopt_table *table, const double *means,
                                 const int32_t *sorted, mbopt_recipe **recipe)
{
    const mbopt_layout *layout = table->layout;
    mbopt_status status = mbopt_recipe_create(
        layout->width, (size_t)layout->slots + table->categories.count, layout->has_header, recipe);
    for (int32_t c = 0; c < layout->width && status == MBOPT_OK; c++) {
        const mbopt_file_column *column = &layout->columns[c];
        if (column->is_spare)
            continue;
        const mbopt_slot own = mbopt_column_is_input(column->role)
                                   ? table->slots[column->slot]
                                   : (mbopt_slot){.role = column->role};
        const float fill = own.role == MBOPT_COLUMN_NUMBERS ? (float)means[column->slot] : 0;
        status = mbopt_recipe_add_column(*recipe, mbopt_dictionary_text(&layout->names, c),
                                         own.role, fill);
        for (int32_t k = 0; k < own.categories && status == MBOPT_OK; k++)
            status = mbopt_recipe_add_category(
                *recipe, mbopt_dictionary_text(&table->categories, *sorted++));
    }
    if (status == MBOPT_OK && (*recipe)->features == 0)
        return mbopt_fail(MBOPT_ERR_DATA, "%s has no features: its columns are empty",
                          layout->file);
    return status;
}

/* Lower case, with no ASCII spaces or full stops. */
static size_t fold(const char *text, char *folded)
{
    size_t length = 0;
    for (; *text; text++)
        if (!mbopt_is_space(*text) && *text != '.')
            folded[length++] = (char)(*text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text);
    return length;
}

/* They may be two spellings of one value, or truly two. Only the user knows. */
static mbopt_status remark_on_twins(const mbopt_table *table)
{
    const mbopt_dictionary *categories = &table->categories;
    mbopt_dictionary seen = {0};
    bool has_room = true;
    for (int32_t id = 0; id < categories->count && has_room; id++) {
        char folded[MBOPT_MAX_NAME_BYTES];
        const char *text = mbopt_dictionary_text(categories, id);
        const size_t length = fold(text, folded);
        const int32_t slot = mbopt_dictionary_at(categories, id)->group;
        const int32_t twin = mbopt_dictionary_find(&seen, slot, folded, length);
        if (twin >= 0) {
            const char *other = mbopt_dictionary_text(categories, twin);
            mbopt_read_remark(table->layout->options,
                              "%s: '%s' and '%s' in '%s' look alike, but are kept as two values",
                              table->layout->file, mbopt_excerpt_of(other, strlen(other)).text,
                              mbopt_excerpt_of(text, strlen(text)).text,
                              mbopt_layout_name(table->layout, table->slots[slot].column).text);
            break;
        }
        has_room = mbopt_dictionary_add(&seen, slot, folded, length);
    }
    mbopt_dictionary_free(&seen);
    return has_room ? MBOPT_OK : mbopt_table_no_memory(table);
}

static void remark_on_columns(const mbopt_table *table)
{
    const mbopt_layout *layout = table->layout;
    const int64_t rows = table->data->rows_before + table->rows;
    mbopt_name_list text = {0}, identifiers = {0}, empty = {0};
    for (const mbopt_slot *slot = table->slots; slot < table->slots + layout->slots; slot++) {
        if (slot->is_undecided)
            mbopt_name_list_add(&empty, mbopt_layout_name(layout, slot->column));
        if (slot->role == MBOPT_COLUMN_TEXT)
            mbopt_name_list_add(&text, mbopt_layout_name(layout, slot->column));
        if (rows >= LEAST_ROWS_OF_IDENTIFIERS && 2 * (int64_t)slot->categories > rows)
            mbopt_name_list_add(&identifiers, mbopt_layout_name(layout, slot->column));
    }
    if (text.count)
        mbopt_read_remark(layout->options,
                          "%s: text becomes a 0/1 feature per value, %d in all: %s", layout->file,
                          table->categories.count, text.text);
    if (identifiers.count)
        mbopt_read_remark(layout->options,
                          "%s: most rows have a value of their own in %s; names, ids and dates are "
                          "better left out, with --ignore-columns",
                          layout->file, identifiers.text);
    if (empty.count)
        mbopt_read_remark(layout->options, "%s has no values in %s", layout->file, empty.text);
}

mbopt_status mbopt_table_make_recipe(mbopt_table *table)
{
    double *means = calloc(table->layout->slots, sizeof *means);
    int32_t *sorted = calloc(table->categories.count + 1, sizeof *sorted);
    const bool has_room =
        means && sorted &&
        mbopt_block_reserve(&table->ranks, table->categories.count * sizeof *sorted);
    mbopt_status status = has_room ? check_text_columns(table) : mbopt_table_no_memory(table);
    if (status == MBOPT_OK) {
        find_means(table, means);
        sort_categories(table, sorted);
        status = write_recipe(table, means, sorted, &table->data->recipe);
    }
    if (status == MBOPT_OK)
        remark_on_columns(table);
    free(means);
    free(sorted);
    return status == MBOPT_OK ? remark_on_twins(table) : status;
}
