#include "input/csv/roles.h"

#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "input/csv/header.h"
#include "input/csv/match.h"
#include "model/model.h"

/* By its name, or else its number from 1. Returns -1 if there is none. */
static int32_t find_column(const mbopt_layout *layout, const char *text, size_t length)
{
    const int32_t named = mbopt_dictionary_find(&layout->names, 0, text, length);
    if (named >= 0 || strspn(text, "0123456789") != length)
        return named;
    const long long number = strtoll(text, NULL, 10);
    return number >= 1 && number <= layout->width ? (int32_t)number - 1 : -1;
}

static mbopt_status declare(mbopt_layout *layout, const char *flag, const char *text, size_t length,
                            mbopt_column_role role)
{
    const int32_t index = find_column(layout, text, length);
    if (index < 0) {
        mbopt_name_list names = {0};
        for (int32_t c = 0; c < layout->width; c++)
            mbopt_name_list_add(&names, mbopt_layout_name(layout, c));
        return mbopt_fail(MBOPT_ERR_USAGE, "%s has no column '%s' for --%s; its %d columns are %s",
                          layout->file, mbopt_excerpt_of(text, length).text, flag, layout->width,
                          names.text);
    }
    mbopt_file_column *column = &layout->columns[index];
    if (role == MBOPT_COLUMN_TEXT && layout->options->model) /* which has given the roles by now */
        return column->role == role ? MBOPT_OK
                                    : mbopt_refuse_role(layout, index, role, column->role);
    if (column->is_declared && column->role != role)
        return mbopt_fail(MBOPT_ERR_USAGE, "%s: --%s names '%s', which another flag names too",
                          layout->file, flag, mbopt_layout_name(layout, index).text);
    *column = (mbopt_file_column){.role = role, .is_declared = true};
    layout->has_label |= role == MBOPT_COLUMN_LABEL;
    return MBOPT_OK;
}

static mbopt_status declare_list(mbopt_layout *layout, const char *flag, const char *list,
                                 mbopt_column_role role)
{
    mbopt_status status = MBOPT_OK;
    for (size_t length; list && status == MBOPT_OK;
         list = list[length] ? list + length + 1 : NULL) {
        list += strspn(list, " ");
        length = strlen(list);
        if (find_column(layout, list, length) < 0) /* a name with commas may come last */
            length = strcspn(list, ",");
        status = declare(layout, flag, list, length, role);
    }
    return status;
}

/* The best named, or else the last. */
static int32_t usual_label_column(const mbopt_layout *layout)
{
    int32_t best = -1;
    for (int32_t c = 0, best_rank = 0; c < layout->width; c++) {
        const char *name = mbopt_dictionary_text(&layout->names, c);
        const int rank = mbopt_label_name_rank(name, strlen(name));
        if (mbopt_is_open(&layout->columns[c]) && rank >= best_rank) {
            best = c;
            best_rank = rank;
        }
    }
    return best;
}

static void choose_label(mbopt_layout *layout)
{
    const int32_t index = usual_label_column(layout);
    if (index < 0)
        return;
    layout->columns[index] = (mbopt_file_column){.role = MBOPT_COLUMN_LABEL, .is_declared = true};
    layout->has_label = true;
    if (layout->has_header)
        mbopt_read_remark(layout->options, "%s: the label is column %d, '%s'", layout->file,
                          index + 1, mbopt_layout_name(layout, index).text);
    else
        mbopt_read_remark(layout->options, "%s has no header; the label is column %d", layout->file,
                          index + 1);
}

/* A model that was not trained on a table takes so many numbers, in order. */
static mbopt_status assign_to_unnamed(int64_t features, mbopt_layout *layout)
{
    int64_t count = 0;
    for (int32_t c = 0; c < layout->width; c++)
        count += mbopt_is_open(&layout->columns[c]);
    if (count == features + 1 && !layout->has_label)
        choose_label(layout);
    for (mbopt_file_column *column = layout->columns; column < layout->columns + layout->width;
         column++)
        if (mbopt_is_open(column))
            *column =
                (mbopt_file_column){MBOPT_COLUMN_NUMBERS, layout->slots++, .is_declared = true};
    return mbopt_model_check_features(layout->options->model, layout->file, layout->slots);
}

static mbopt_status assign_for_training(const mbopt_sample *sample, int first_row,
                                        mbopt_layout *layout)
{
    const mbopt_read_options *options = layout->options;
    const mbopt_status status =
        declare_list(layout, "text-columns", options->text_columns, MBOPT_COLUMN_TEXT);
    if (status != MBOPT_OK)
        return status;
    if (!layout->has_label && !options->labels_path)
        choose_label(layout);
    for (int32_t c = 0; c < layout->width; c++) {
        mbopt_file_column *column = &layout->columns[c];
        if (mbopt_is_open(column)) {
            const mbopt_census census = mbopt_sample_census(sample, first_row, c);
            column->is_undecided = census.numbers + census.words == 0;
            column->role = mbopt_are_numbers(census.numbers, census.words) ? MBOPT_COLUMN_NUMBERS
                                                                           : MBOPT_COLUMN_TEXT;
        }
        if (mbopt_column_is_input(column->role))
            column->slot = layout->slots++;
    }
    if (layout->slots > 0)
        return MBOPT_OK;
    return mbopt_fail(MBOPT_ERR_DATA, "%s has no features: %s", layout->file,
                      layout->width == 1 ? "it has one column, or an unusual --separator"
                                         : "every column but the label is left out");
}

mbopt_status mbopt_assign_roles(const mbopt_sample *sample, int first_row, mbopt_layout *layout)
{
    const mbopt_read_options *options = layout->options;
    const char *label = options->label_column;
    mbopt_status status =
        label ? declare(layout, "label-column", label, strlen(label), MBOPT_COLUMN_LABEL)
              : MBOPT_OK;
    if (status == MBOPT_OK)
        status =
            declare_list(layout, "ignore-columns", options->ignore_columns, MBOPT_COLUMN_IGNORED);
    if (status != MBOPT_OK)
        return status;
    const mbopt_model *model = options->model;
    if (!model)
        return assign_for_training(sample, first_row, layout);
    status = model->recipe ? mbopt_match_columns(model->recipe, layout)
                           : assign_to_unnamed(model->features, layout);
    return status ? status
                  : declare_list(layout, "text-columns", options->text_columns, MBOPT_COLUMN_TEXT);
}
