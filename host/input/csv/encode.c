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
    for (int64_t i = 0; i < table->rows; i++) {
        float *row = mbopt_table_row(table, i);
        int has_missing = 0;
        for (int32_t s = 0; s < slots; s++) /* no early exit, so that it vectorises */
            has_missing |= isnan(row[s]);
        for (int32_t s = 0; has_missing && s < slots; s++) {
            if (!isnan(row[s]))
                continue;
            ++*(encodings[s].is_text ? &missing->categories : &missing->numbers);
            row[s] = encodings[s].is_text ? MBOPT_UNSEEN_CATEGORY : encodings[s].fill;
        }
    }
}

static bool gives_entry(const encoding *own, float cell)
{
    return cell != (own->is_text ? MBOPT_UNSEEN_CATEGORY : 0.0f);
}

/* From the last row to the first, so that the table can shrink as the CSR arrays fill. */
static mbopt_status expand(mbopt_table *table, const encoding *encodings)
{
    const int32_t slots = table->layout->slots;
    int64_t next = 0;
    for (int64_t i = 0; i < table->rows; i++)
        for (int32_t s = 0; s < slots; s++)
            next += gives_entry(&encodings[s], mbopt_table_row(table, i)[s]);
    mbopt_row_arrays *arrays = &table->data->owned;
    if (mbopt_sparse_bytes(table->rows, next) > table->memory_limit ||
        !mbopt_sparse_reserve(arrays, table->rows, next))
        return mbopt_table_no_memory(table);
    int64_t *starts = arrays->starts.start;
    int32_t *columns = arrays->columns.start;
    float *values = arrays->values.start;
    for (int64_t i = table->rows - 1; i >= 0; i--) {
        const float *row = mbopt_table_row(table, i);
        starts[i + 1] = next;
        for (int32_t s = slots - 1; s >= 0; s--) {
            const encoding *own = &encodings[s];
            if (!gives_entry(own, row[s]))
                continue;
            columns[--next] = own->feature + (own->is_text ? (int32_t)row[s] : 0);
            values[next] = own->is_text ? 1.0f : row[s];
        }
        mbopt_block_shed(&table->cells, i * slots * sizeof(float));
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
