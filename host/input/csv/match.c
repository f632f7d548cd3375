#include "input/csv/match.h"

#include <string.h>

#include "core/error.h"

static void assign(mbopt_layout *layout, int32_t index, mbopt_column_role role)
{
    layout->columns[index] = (mbopt_file_column){.role = role, .is_declared = true};
    layout->has_label |= role == MBOPT_COLUMN_LABEL;
    if (mbopt_column_is_input(role))
        layout->columns[index].slot = layout->slots++;
}

mbopt_status mbopt_refuse_role(const mbopt_layout *layout, int32_t index, mbopt_column_role asked,
                               mbopt_column_role trained)
{
    static const char *const flags[] = {[MBOPT_COLUMN_TEXT] = "text-columns",
                                        [MBOPT_COLUMN_LABEL] = "label-column",
                                        [MBOPT_COLUMN_IGNORED] = "ignore-columns"};
    static const char *const uses[] = {[MBOPT_COLUMN_NUMBERS] = "reads it as numbers",
                                       [MBOPT_COLUMN_TEXT] = "reads it as text",
                                       [MBOPT_COLUMN_LABEL] = "has it as the label",
                                       [MBOPT_COLUMN_IGNORED] = "leaves it out"};
    return mbopt_fail(
        MBOPT_ERR_USAGE, "%s: --%s names '%s', but the model %s; only a new run can change that",
        layout->file, flags[asked], mbopt_layout_name(layout, index).text, uses[trained]);
}

static mbopt_status match_by_name(const mbopt_recipe *recipe, mbopt_layout *layout)
{
    mbopt_name_list lacking = {0}, extra = {0};
    for (int32_t c = 0; c < recipe->column_count; c++) {
        const mbopt_recipe_column *wanted = &recipe->columns[c];
        const size_t length = strlen(wanted->name);
        const int32_t index = mbopt_dictionary_find(&layout->names, 0, wanted->name, length);
        const bool has_two_labels = wanted->role == MBOPT_COLUMN_LABEL && layout->has_label;
        if (index >= 0 && !layout->columns[index].is_declared && !has_two_labels)
            assign(layout, index, wanted->role);
        else if (index >= 0 && mbopt_column_is_input(wanted->role) &&
                 !mbopt_column_is_input(layout->columns[index].role))
            return mbopt_refuse_role(layout, index, layout->columns[index].role, wanted->role);
        else if (mbopt_column_is_input(wanted->role))
            mbopt_name_list_add(&lacking, mbopt_excerpt_of(wanted->name, length));
    }
    for (int32_t c = 0; c < layout->width; c++)
        if (mbopt_is_open(&layout->columns[c])) {
            assign(layout, c, MBOPT_COLUMN_IGNORED);
            mbopt_name_list_add(&extra, mbopt_layout_name(layout, c));
        }
    if (lacking.count)
        return mbopt_fail(MBOPT_ERR_DATA, "%s lacks %s that training had: %s%s%s", layout->file,
                          lacking.count > 1 ? "columns" : "a column", lacking.text,
                          extra.count ? "; its other columns are " : "", extra.text);
    if (extra.count)
        mbopt_read_remark(layout->options, "%s: left out, since training did not have it: %s",
                          layout->file, extra.text);
    return MBOPT_OK;
}

/* The file has all of the training file's columns, all but the label, or only the inputs. */
static mbopt_status match_by_position(const mbopt_recipe *recipe, mbopt_layout *layout)
{
    int32_t roles[MBOPT_COLUMN_IGNORED + 1] = {0}, count = 0;
    for (int32_t c = 0; c < recipe->column_count; c++)
        roles[recipe->columns[c].role]++;
    for (int32_t c = 0; c < layout->width; c++)
        count += mbopt_is_open(&layout->columns[c]);
    const int32_t inputs = roles[MBOPT_COLUMN_NUMBERS] + roles[MBOPT_COLUMN_TEXT];
    const int32_t unlabelled = inputs + roles[MBOPT_COLUMN_IGNORED];
    const bool with_label = count > unlabelled && !layout->has_label;
    if (count != (with_label ? recipe->column_count : unlabelled) && count != inputs)
        return mbopt_fail(MBOPT_ERR_DATA,
                          "%s has %d columns, which are matched by position for want of a header; "
                          "training had %d, and any label",
                          layout->file, count, unlabelled);
    int32_t index = 0;
    for (int32_t c = 0; c < recipe->column_count; c++) {
        const mbopt_column_role role = recipe->columns[c].role;
        if (role == MBOPT_COLUMN_LABEL ? !with_label
                                       : role == MBOPT_COLUMN_IGNORED && count == inputs)
            continue;
        while (!mbopt_is_open(&layout->columns[index]))
            index++;
        assign(layout, index, role);
    }
    if (recipe->has_header || layout->has_header)
        mbopt_read_remark(layout->options,
                          "%s: columns are matched by position, since %s had no header",
                          layout->file, layout->has_header ? "the training file" : "it");
    return MBOPT_OK;
}

mbopt_status mbopt_match_columns(const mbopt_recipe *recipe, mbopt_layout *layout)
{
    return recipe->has_header && layout->has_header ? match_by_name(recipe, layout)
                                                    : match_by_position(recipe, layout);
}
