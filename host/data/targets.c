#include "data/targets.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "data/all_labels.h"
#include "data/recipe.h"

enum { MANY_NUMERIC_CLASSES = 20 };

#define SUGGEST_REGRESSION "for regression, use --loss squared"

static mbopt_status no_memory(const mbopt_labels *labels)
{
    return mbopt_fail(MBOPT_ERR_MEMORY, "%s: no memory for the classes", labels->source);
}

static mbopt_status require_labels(const mbopt_data *data)
{
    const mbopt_labels *labels = data->labels;
    const char *column = data->recipe ? mbopt_recipe_label_name(data->recipe) : NULL;
    if (!labels && column)
        return mbopt_fail(MBOPT_ERR_DATA,
                          "%s lacks the labels' column, '%s'; only prediction can do without",
                          data->name, mbopt_excerpt_of(column, strlen(column)).text);
    if (!labels)
        return mbopt_fail(
            MBOPT_ERR_DATA,
            "%s has no labels; give them with --labels or --validation-labels for .npy and IDX "
            "data, "
            "at the start of each LIBSVM line, or to mbopt_data_from_dense() and its like",
            data->name);
    if (labels->first_missing)
        return mbopt_fail(MBOPT_ERR_DATA,
                          "%s: %s %" PRId64 " has no label; only prediction can do without",
                          labels->source, labels->unit, labels->first_missing);
    return MBOPT_OK;
}

static bool is_number(const mbopt_label *label)
{
    return !mbopt_label_is_text(label);
}

static bool is_fraction(const mbopt_label *label)
{
    return is_number(label) && label->number != floor(label->number);
}

static const mbopt_label *first_label_that(bool (*test)(const mbopt_label *),
                                           const mbopt_labels *labels)
{
    for (int id = 0; id < labels->distinct_count; id++)
        if (test(&labels->distinct[id]))
            return &labels->distinct[id];
    return NULL;
}

static mbopt_status check_classes(const mbopt_labels *labels, const mbopt_options *options)
{
    const int count = labels->distinct_count;
    const mbopt_label *text = first_label_that(mbopt_label_is_text, labels);
    const mbopt_label *fraction = first_label_that(is_fraction, labels);
    if (fraction)
        return mbopt_label_reject(labels, fraction,
                                  "is not a whole number, so the labels look continuous and not "
                                  "like classes; " SUGGEST_REGRESSION);
    if (mbopt_labels_overflowed(labels))
        return mbopt_fail(MBOPT_ERR_DATA,
                          "%s has more distinct labels than the limit of %d classes%s",
                          labels->source, MBOPT_MAX_CLASSES, text ? "" : "; " SUGGEST_REGRESSION);
    if (count == 1)
        return mbopt_fail(MBOPT_ERR_DATA, "%s has one class, '%s'; a classifier needs at least two",
                          labels->source, mbopt_label_name_of(labels->distinct).text);
    if (!text && count > MANY_NUMERIC_CLASSES) {
        if (labels->count < 2 * count)
            return mbopt_fail(MBOPT_ERR_DATA,
                              "%s has %d distinct labels in %" PRId64 " rows, so they look "
                              "continuous and not like classes; " SUGGEST_REGRESSION,
                              labels->source, count, labels->count);
        mbopt_remark(options, "%s has %d numeric classes; " SUGGEST_REGRESSION, labels->source,
                     count);
    }
    if (text && first_label_that(is_number, labels))
        mbopt_remark(options,
                     "%s has both numbers and text as labels; '%s' on %s %" PRId64
                     " is taken as a class",
                     labels->source, text->spelling, labels->unit, text->place);
    return MBOPT_OK;
}

static int compare_as_numbers(const void *left, const void *right)
{
    const mbopt_label *a = left, *b = right;
    if (a->number != b->number)
        return a->number < b->number ? -1 : 1;
    const int64_t gap = (int64_t)(a->low_bits - b->low_bits);
    return (gap > 0) - (gap < 0);
}

static int compare_as_bytes(const void *left, const void *right)
{
    return strcmp(mbopt_label_name_of(left).text, mbopt_label_name_of(right).text);
}

static mbopt_status sort_classes(const mbopt_labels *labels, mbopt_classes *classes)
{
    const int count = labels->distinct_count;
    mbopt_label *sorted = malloc(count * sizeof *sorted);
    classes->names = calloc(count, sizeof *classes->names);
    if (!sorted || !classes->names)
        goto failed;
    memcpy(sorted, labels->distinct, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted,
          first_label_that(mbopt_label_is_text, labels) ? compare_as_bytes : compare_as_numbers);
    classes->count = count;
    for (int k = 0; k < count; k++) {
        classes->names[k] = strdup(mbopt_label_name_of(&sorted[k]).text);
        if (!classes->names[k])
            goto failed;
    }
    free(sorted);
    return MBOPT_OK;

failed:
    free(sorted);
    mbopt_classes_free(classes);
    return no_memory(labels);
}

static mbopt_status list_classes(const mbopt_options *options, mbopt_classes *classes)
{
    const int count = options->class_count;
    if (!options->classes || count < 2 || count > MBOPT_MAX_CLASSES)
        return mbopt_fail(MBOPT_ERR_USAGE, "a list of classes needs from 2 to %d of them, not %d",
                          MBOPT_MAX_CLASSES, options->classes ? count : 0);
    mbopt_labels *list;
    mbopt_status status = mbopt_labels_create("the list of classes", "entry", &list);
    if (status)
        return status;
    for (int k = 0; !status && k < count; k++) {
        status = mbopt_labels_add_number(list, options->classes[k], k + 1);
        if (!status && list->distinct_count <= k)
            status = mbopt_fail(MBOPT_ERR_USAGE, "the list of classes has %g twice",
                                options->classes[k]);
    }
    if (!status)
        status = sort_classes(list, classes);
    mbopt_labels_free(list);
    return status;
}

mbopt_status mbopt_classes_find(const mbopt_data *data, const mbopt_options *options,
                                mbopt_classes *classes)
{
    *classes = (mbopt_classes){0};
    if (options->classes || options->class_count)
        return list_classes(options, classes);
    mbopt_status status = require_labels(data);
    mbopt_labels *united = NULL;
    if (status == MBOPT_OK && options->ranks)
        status = mbopt_labels_unite(options->ranks, data->labels, &united);
    const mbopt_labels *labels = united ? united : data->labels;
    if (status == MBOPT_OK)
        status = check_classes(labels, options);
    if (status == MBOPT_OK)
        status = sort_classes(labels, classes);
    mbopt_labels_free(united);
    return status;
}

mbopt_status mbopt_classes_copy(const mbopt_classes *from, mbopt_classes *to)
{
    *to = (mbopt_classes){from->count, calloc(from->count + 1, sizeof *to->names)};
    bool whole = to->names != NULL;
    for (int k = 0; whole && k < to->count; k++)
        whole = (to->names[k] = strdup(from->names[k])) != NULL;
    if (whole)
        return MBOPT_OK;
    mbopt_classes_free(to);
    return mbopt_fail(MBOPT_ERR_MEMORY, "no memory for the classes");
}

void mbopt_classes_free(mbopt_classes *classes)
{
    for (int k = 0; classes->names && k < classes->count; k++)
        free(classes->names[k]);
    free(classes->names);
    *classes = (mbopt_classes){0};
}

static mbopt_status fill_values(const mbopt_labels *labels, float *targets)
{
    const mbopt_label *unfit = &labels->first_unfit;
    if (unfit->place)
        return mbopt_label_reject(labels, unfit,
                                  is_number(unfit) ? "is too large for float32"
                                                   : "is not a number, which regression needs");
    mbopt_labels_values(labels, targets);
    return MBOPT_OK;
}

mbopt_class_list mbopt_classes_listed(const mbopt_classes *classes)
{
    mbopt_class_list list = {""};
    char *end = list.text;
    for (int k = 0; k < classes->count && k < MBOPT_CLASSES_LISTED; k++)
        end += sprintf(end, "%s'%s'", k ? ", " : "",
                       mbopt_excerpt_of(classes->names[k], strlen(classes->names[k])).text);
    if (classes->count > MBOPT_CLASSES_LISTED)
        sprintf(end, " and %d more", classes->count - MBOPT_CLASSES_LISTED);
    return list;
}

static mbopt_status reject_unseen(const mbopt_labels *labels, const mbopt_label *label,
                                  const mbopt_classes *classes)
{
    char problem[sizeof(mbopt_class_list) + 64];
    snprintf(problem, sizeof problem, "was not seen in training; the classes are %s",
             mbopt_classes_listed(classes).text);
    return mbopt_label_reject(labels, label, problem);
}

static mbopt_status fill_classes(const mbopt_labels *labels, const mbopt_classes *classes,
                                 float *targets)
{
    int *class_from_1 = calloc(labels->distinct_count, sizeof *class_from_1);
    if (!class_from_1)
        return no_memory(labels);
    /* Within the limit on classes, labels that overflowed are sure to have an unseen one. */
    for (int k = 0; k < classes->count && k < MBOPT_MAX_CLASSES; k++) {
        const int id = mbopt_labels_find(labels, classes->names[k], strlen(classes->names[k]));
        if (id >= 0)
            class_from_1[id] = k + 1;
    }
    mbopt_status status = MBOPT_OK;
    for (int id = 0; id < labels->distinct_count && status == MBOPT_OK; id++)
        if (!class_from_1[id])
            status = reject_unseen(labels, &labels->distinct[id], classes);
    if (status == MBOPT_OK)
        for (int64_t i = 0; i < labels->count; i++)
            targets[i] = (float)(class_from_1[labels->rows[i].id] - 1);
    free(class_from_1);
    return status;
}

mbopt_status mbopt_targets_fill(const mbopt_data *data, const mbopt_classes *classes,
                                float *targets)
{
    const mbopt_status status = require_labels(data);
    if (status != MBOPT_OK)
        return status;
    return classes->count ? fill_classes(data->labels, classes, targets)
                          : fill_values(data->labels, targets);
}

mbopt_status mbopt_targets_make(const mbopt_data *data, const mbopt_classes *classes,
                                float **targets)
{
    *targets = malloc(data->rows.count * sizeof **targets);
    return *targets ? mbopt_targets_fill(data, classes, *targets)
                    : mbopt_fail(MBOPT_ERR_MEMORY, "%s: no memory for the labels", data->name);
}
