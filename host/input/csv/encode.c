#include "input/csv/encode.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "data/storage.h"

/* What a recipe does with the cells of one slot. */
typedef struct {
    bool is_text;
    float fill;
    int32_t feature; /* for text, what to add to a category's rank */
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
    int64_t numbers = 0;
#pragma omp parallel for num_threads(mbopt_table_threads(table)) reduction(+ : numbers)
    for (int64_t i = 0; i < table->rows; i++) {
        float *row = mbopt_table_row(table, i);
        int has_missing = 0;
        for (int32_t s = 0; s < slots; s++) /* no early exit, so that it vectorises */
            has_missing |= isnan(row[s]);
        for (int32_t s = 0; has_missing && s < slots; s++) {
            numbers += isnan(row[s]) != 0;
            row[s] = isnan(row[s]) ? encodings[s].fill : row[s];
        }
    }
    missing->numbers += numbers;
}

/* The entries of some rows, on their way to their place. */
typedef struct {
    int32_t *columns;
    float *values;
    int64_t count;
    mbopt_missing_cells missing;
} band;

/* Leaves the rows' ends in the data's `starts`, counted from the start of the band. */
static band expand_band(const mbopt_table *table, const encoding *encodings, int64_t first,
                        int64_t end, band made)
{
    int64_t *starts = table->data->owned.starts.start;
    const int32_t *ranks = table->ranks.start;
    const float *cell = mbopt_table_row(table, first);
    const encoding *after_last = encodings + table->layout->slots;
    for (int64_t i = first; i < end; i++) {
        for (const encoding *own = encodings; own < after_last; own++, cell++) {
            if (!own->is_text) { /* written even if it is zero, which spares a branch */
                float value = *cell;
                if (isnan(value)) {
                    value = own->fill;
                    made.missing.numbers++;
                }
                made.columns[made.count] = own->feature;
                made.values[made.count] = value;
                made.count += islessgreater(value, 0.0f);
            } else if (*cell >= 0) {
                made.columns[made.count] = own->feature + ranks[(int32_t)*cell];
                made.values[made.count++] = 1.0f;
            } else {
                made.missing.categories += isnan(*cell) != 0;
            }
        }
        starts[i + 1] = made.count;
    }
    return made;
}

static void put_band(mbopt_table *table, const band *made, int64_t first, int64_t end,
                     int64_t place)
{
    const mbopt_row_arrays *arrays = &table->data->owned;
    memcpy((int32_t *)arrays->columns.start + place, made->columns, made->count * sizeof(int32_t));
    memcpy((float *)table->cells.start + place, made->values, made->count * sizeof(float));
    for (int64_t i = first; i < end; i++)
        ((int64_t *)arrays->starts.start)[i + 1] += place;
}

/* A cell gives at most one entry, so the values can take the place of the cells. Each thread
 * expands a band of rows in its part of `side`, and puts that in place once all the bands before it
 * have been read. Returns false if memory does not hold the columns too. */
static bool expand_in_place(mbopt_table *table, const encoding *encodings, int64_t band_rows,
                            band side, mbopt_missing_cells *missing)
{
    const int64_t slots = table->layout->slots, rows = table->rows;
    const int64_t most_entries =
        (table->memory_limit - mbopt_sparse_bytes(rows, 0)) / (int64_t)sizeof(float) - rows * slots;
    int64_t entries = 0;
#pragma omp parallel for ordered schedule(static, 1) num_threads(mbopt_table_threads(table))
    for (int64_t first = 0; first < rows; first += band_rows) {
        const int64_t own = omp_get_thread_num() * band_rows * slots;
        const int64_t end = mbopt_min(first + band_rows, rows);
        const band made =
            expand_band(table, encodings, first, end,
                        (band){.columns = side.columns + own, .values = side.values + own});
        int64_t place;
#pragma omp ordered
        {
            place = entries;
            entries += made.count;
            missing->numbers += made.missing.numbers;
            missing->categories += made.missing.categories;
        }
        if (place + made.count <= most_entries)
            put_band(table, &made, first, end, place);
    }
    return entries <= most_entries;
}

static mbopt_status expand(mbopt_table *table, const encoding *encodings,
                           mbopt_missing_cells *missing)
{
    enum { BAND_CELLS = 1 << 15 };
    const int64_t slots = table->layout->slots, rows = table->rows;
    const int64_t band_rows = mbopt_min(mbopt_ceil_div(BAND_CELLS, slots), rows);
    const int64_t room = mbopt_table_threads(table) * band_rows * slots;
    const band side = {.columns = malloc(room * sizeof(int32_t)),
                       .values = malloc(room * sizeof(float))};
    mbopt_row_arrays *arrays = &table->data->owned;
    const bool fits = side.columns && side.values &&
                      mbopt_block_reserve(&arrays->starts, (rows + 1) * sizeof(int64_t)) &&
                      mbopt_block_reserve(&arrays->columns, rows * slots * sizeof(int32_t)) &&
                      expand_in_place(table, encodings, band_rows, side, missing);
    free(side.columns);
    free(side.values);
    if (!fits)
        return mbopt_table_no_memory(table);
    arrays->values = table->cells;
    table->cells = (mbopt_block){0};
    table->data->rows = mbopt_sparse_finish(arrays, rows, table->data->recipe->features);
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
    mbopt_status status = MBOPT_OK;
    if (has_text) {
        status = expand(table, encodings, missing);
    } else {
        fill_missing(table, encodings, missing);
        move_as_they_are(table);
    }
    free(encodings);
    table->rows = 0;
    return status;
}
