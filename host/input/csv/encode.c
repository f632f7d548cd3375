#include "input/csv/encode.h"

#include <math.h>
#include <stdlib.h>

#include "data/storage.h"

/* What a recipe does with the cells of one slot. */
typedef struct {
    bool is_text;
    float fill;
    int32_t feature; /* for text, what to add to a category's id */
} encoding;

/* Returns whether any is of text. */
static bool list_encodings(const mbopt_recipe *recipe, encoding *encodings)
{
    bool has_text = false;
    for (int32_t c = 0, categories = 0; c < recipe->column_count; c++) {
        const mbopt_recipe_column *column = &recipe->columns[c];
        const bool is_text = column->role == MBOPT_COLUMN_TEXT;
        if (mbopt_column_is_input(column->role))
            *encodings++ = (encoding){is_text, column->fill,
                                      column->first_feature - (is_text ? categories : 0)};
        categories += is_text ? column->features : 0;
        has_text |= is_text;
    }
    return has_text;
}

static void fill_missing(const mbopt_table *table, const encoding *encodings,
                         mbopt_missing_cells *missing)
{
    const int32_t slots = table->layout->slots;
    int64_t numbers = 0, categories = 0;
#pragma omp parallel for num_threads(mbopt_table_threads(table)) reduction(+ : numbers, categories)
    for (int64_t i = 0; i < table->rows; i++) {
        float *row = mbopt_table_row(table, i);
        int has_missing = 0;
        for (int32_t s = 0; s < slots; s++) /* no early exit, so that it vectorises */
            has_missing |= isnan(row[s]);
        for (int32_t s = 0; has_missing && s < slots; s++) {
            if (!isnan(row[s]))
                continue;
            numbers += !encodings[s].is_text;
            categories += encodings[s].is_text;
            row[s] = encodings[s].is_text ? MBOPT_UNSEEN_CATEGORY : encodings[s].fill;
        }
    }
    missing->numbers += numbers;
    missing->categories += categories;
}

static bool gives_entry(const encoding *own, float cell)
{
    return cell != (own->is_text ? MBOPT_UNSEEN_CATEGORY : 0.0f);
}

/* Fills `starts`, and returns the number of entries. */
static int64_t count_entries(const mbopt_table *table, const encoding *encodings, int64_t *starts)
{
#pragma omp parallel for num_threads(mbopt_table_threads(table))
    for (int64_t i = 0; i < table->rows; i++) {
        const float *row = mbopt_table_row(table, i);
        int32_t count = 0;
        for (int32_t s = 0; s < table->layout->slots; s++)
            count += gives_entry(&encodings[s], row[s]);
        starts[i + 1] = count;
    }
    for (int64_t i = 0; i < table->rows; i++)
        starts[i + 1] += starts[i];
    return starts[table->rows];
}

static void expand_row(const mbopt_table *table, const encoding *encodings, int64_t i)
{
    const mbopt_row_arrays *arrays = &table->data->owned;
    const int64_t start = ((const int64_t *)arrays->starts.start)[i];
    int32_t *columns = (int32_t *)arrays->columns.start + start;
    float *values = (float *)arrays->values.start + start;
    const float *row = mbopt_table_row(table, i);
    for (int32_t s = 0, slots = table->layout->slots; s < slots; s++) {
        const encoding *own = &encodings[s];
        if (!gives_entry(own, row[s]))
            continue;
        *columns++ = own->feature + (own->is_text ? (int32_t)row[s] : 0);
        *values++ = own->is_text ? 1.0f : row[s];
    }
}

/* From the last band of rows to the first, so that the table can shrink as the CSR arrays fill. */
static mbopt_status expand(mbopt_table *table, const encoding *encodings)
{
    enum { BAND_CELLS = 1 << 22 };
    mbopt_row_arrays *arrays = &table->data->owned;
    if (!mbopt_sparse_reserve(arrays, table->rows, 0))
        return mbopt_table_no_memory(table);
    const int64_t entries = count_entries(table, encodings, arrays->starts.start);
    if (mbopt_sparse_bytes(table->rows, entries) > table->memory_limit ||
        !mbopt_sparse_reserve(arrays, table->rows, entries))
        return mbopt_table_no_memory(table);
    const int32_t slots = table->layout->slots;
    for (int64_t end = table->rows, first; end > 0; end = first) {
        first = mbopt_max(end - BAND_CELLS / slots, 0);
#pragma omp parallel for num_threads(mbopt_table_threads(table))
        for (int64_t i = first; i < end; i++)
            expand_row(table, encodings, i);
        mbopt_block_shed(&table->cells, first * slots * sizeof(float));
    }
    table->data->rows = mbopt_sparse_finish(arrays, table->rows, table->data->recipe->features);
    return MBOPT_OK;
}

static void move_as_they_are(mbopt_table *table)
{
    const int32_t slots = table->layout->slots;
    mbopt_block *values = &table->data->owned.values;
    *values = table->cells;
    table->cells = (mbopt_block){0};
    mbopt_block_shed(values, table->rows * slots * sizeof(float));
    table->data->rows =
        (mbopt_rows){values->start, MBOPT_FLOAT32, table->rows, slots, .stride = slots};
}

mbopt_status mbopt_table_encode(mbopt_table *table, mbopt_missing_cells *missing)
{
    if (table->rows == 0)
        return MBOPT_OK;
    encoding *encodings = calloc(table->layout->slots, sizeof *encodings);
    if (!encodings)
        return mbopt_table_no_memory(table);
    const mbopt_recipe *recipe = table->data->recipe;
    const bool has_text = recipe && list_encodings(recipe, encodings);
    fill_missing(table, encodings, missing);
    mbopt_status status = MBOPT_OK;
    if (has_text)
        status = expand(table, encodings);
    else
        move_as_they_are(table);
    free(encodings);
    table->rows = 0;
    return status;
}
