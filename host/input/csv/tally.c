#include "input/csv/tally.h"

#include <math.h>

#include "data/elements.h"
#include "input/csv/learn.h"

mbopt_status mbopt_table_tally(mbopt_table *table, const mbopt_sink *sink)
{
    int64_t entries = 0, non_bytes = 0;
    for (int64_t i = 0; i < table->rows; i++) {
        const float *row = mbopt_table_row(table, i);
        for (int32_t s = 0; s < table->layout->slots; s++) {
            const bool is_text = table->slots[s].role == MBOPT_COLUMN_TEXT;
            const float value = isnan(row[s]) ? 0.0f : is_text ? 1.0f : row[s];
            entries += value != 0;
            non_bytes += !mbopt_element_fits(MBOPT_UINT8, value);
        }
    }
    sink->findings->entries += entries;
    sink->findings->has_non_bytes |= non_bytes > 0;
    mbopt_table_add_to_sums(table);
    table->data->rows.count = table->rows;
    table->rows = 0;
    return mbopt_sink_take(sink, table->data);
}

void mbopt_table_end_tally(const mbopt_table *table, mbopt_findings *findings,
                           mbopt_missing_cells *missing)
{
    const mbopt_recipe *recipe = table->data->recipe;
    const double *counts = table->sums + table->layout->slots;
    findings->form = (mbopt_form){.features = recipe->features};
    for (int32_t c = 0; c < recipe->column_count; c++) {
        const mbopt_recipe_column *column = &recipe->columns[c];
        if (!mbopt_column_is_input(column->role))
            continue;
        const int64_t gaps = table->data->rows_before - (int64_t)*counts++;
        const bool is_text = column->role == MBOPT_COLUMN_TEXT;
        *(is_text ? &missing->categories : &missing->numbers) += gaps;
        findings->form.is_sparse |= is_text;
        findings->entries += column->fill != 0 ? gaps : 0;
        findings->has_non_bytes |= gaps && !mbopt_element_fits(MBOPT_UINT8, column->fill);
    }
}

mbopt_status mbopt_table_take_roles(mbopt_table *table, const mbopt_recipe *recipe)
{
    int32_t slot = 0;
    for (int32_t c = 0; c < recipe->column_count; c++) {
        const mbopt_column_role role = recipe->columns[c].role;
        if (mbopt_column_is_input(role) && slot++ < table->layout->slots)
            table->slots[slot - 1] = (mbopt_slot){table->slots[slot - 1].column, .role = role};
    }
    return slot == table->layout->slots ? MBOPT_OK : mbopt_has_changed(table->layout->file);
}
