#include "train/weighting.h"

#include <stdlib.h>

#include "core/class_weight.h"
#include "core/error.h"
#include "core/memory.h"
#include "data/labels.h"
#include "data/printable.h"

/* Row i weighs given[i] times factors[its class]. Either may be NULL, for ones. */
typedef struct {
    const float *given, *targets;
    double *factors;
    int64_t rows;
} weighting;

static mbopt_status no_memory(void)
{
    return mbopt_fail(MBOPT_ERR_MEMORY, "no memory for the rows' weights");
}

static double given_weight(const weighting *parts, int64_t row)
{
    return parts->given ? parts->given[row] : 1.0;
}

static double weight_of(const weighting *parts, int64_t row)
{
    return given_weight(parts, row) *
           (parts->factors ? parts->factors[(int)parts->targets[row]] : 1.0);
}

/* The total stays as it was, and is shared equally by the classes that have any of it. */
static mbopt_status balance(mbopt_ranks *ranks, const weighting *parts, int classes)
{
    double *totals = parts->factors, total = 0.0;
    int present = 0;
    for (int64_t i = 0; i < parts->rows; i++)
        totals[(int)parts->targets[i]] += given_weight(parts, i);
    const mbopt_status status = mbopt_ranks_reduce(ranks, MBOPT_ADD_DOUBLES, totals, classes);
    for (int k = 0; k < classes; k++) {
        total += totals[k];
        present += totals[k] > 0.0;
    }
    for (int k = 0; k < classes; k++)
        parts->factors[k] = totals[k] > 0.0 ? total / (present * totals[k]) : 0.0;
    return status;
}

/* `names` has the classes in order. A factor is NaN until its class is listed. */
static mbopt_status take_item(const mbopt_labels *names, const mbopt_classes *classes,
                              mbopt_class_weight item, double *factors)
{
    const int k = mbopt_labels_find(names, item.label, item.length);
    const mbopt_excerpt label = mbopt_excerpt_of(item.label, item.length);
    if (k < 0)
        return mbopt_fail(MBOPT_ERR_DATA,
                          "--class-weight names '%s', which is no class; the classes are %s",
                          label.text, mbopt_classes_listed(classes).text);
    if (!isnan(factors[k]))
        return mbopt_fail(MBOPT_ERR_USAGE, "--class-weight names the class '%s' twice", label.text);
    factors[k] = item.weight;
    return MBOPT_OK;
}

/* A dictionary of labels matches a number however it is spelt. Classes that are left out get 1. */
static mbopt_status read_factors(const char *list, const mbopt_classes *classes, double *factors)
{
    mbopt_labels *names;
    mbopt_status status = mbopt_labels_create("the classes", "entry", &names);
    for (int k = 0; !status && k < classes->count; k++) {
        factors[k] = NAN;
        status = mbopt_labels_add_spelt(names, classes->names[k], strlen(classes->names[k]), k + 1);
    }
    for (mbopt_class_weight item; !status && list && mbopt_class_weight_next(&list, &item);)
        status = take_item(names, classes, item, factors);
    for (int k = 0; k < classes->count; k++)
        factors[k] = isnan(factors[k]) ? 1.0 : factors[k];
    mbopt_labels_free(names);
    return status;
}

static mbopt_status normalise(const weighting *parts, mbopt_problem *problem, float **memory)
{
    double total = 0.0, extremes[2] = {-INFINITY, -INFINITY};
    for (int64_t i = 0; i < parts->rows; i++) {
        const double weight = weight_of(parts, i);
        total += weight;
        extremes[0] = fmax(extremes[0], -weight);
        extremes[1] = fmax(extremes[1], weight);
    }
    mbopt_status status = mbopt_ranks_reduce(problem->ranks, MBOPT_ADD_DOUBLES, &total, 1);
    if (!status)
        status = mbopt_ranks_reduce(problem->ranks, MBOPT_MAX_DOUBLES, extremes, 2);
    if (!status && total == 0.0)
        status = mbopt_fail(MBOPT_ERR_DATA, "every row to train on has a weight of 0");
    problem->mean_weight = total / (double)mbopt_all_rows(problem);
    if (status || -extremes[0] == extremes[1])
        return status;
    float *weights = *memory = mbopt_pages_alloc(parts->rows * sizeof *weights);
    if (!weights)
        return no_memory();
    for (int64_t i = 0; i < parts->rows; i++)
        weights[i] = (float)(weight_of(parts, i) / problem->mean_weight);
    problem->row_weights = weights;
    return MBOPT_OK;
}

mbopt_status mbopt_weigh_rows(const mbopt_data *data, const mbopt_classes *classes,
                              const mbopt_options *options, mbopt_problem *problem, float **memory)
{
    weighting parts = {data->weights, problem->targets, NULL, data->rows.count};
    if (!mbopt_weighs_classes(options->class_weight))
        return parts.given || problem->ranks ? normalise(&parts, problem, memory) : MBOPT_OK;
    parts.factors = calloc(classes->count, sizeof *parts.factors);
    if (!parts.factors)
        return no_memory();
    mbopt_status status = MBOPT_OK;
    if (mbopt_balances_classes(options->class_weight))
        status = balance(problem->ranks, &parts, classes->count);
    else
        status = read_factors(options->class_weight, classes, parts.factors);
    if (!status)
        status = normalise(&parts, problem, memory);
    free(parts.factors);
    return status;
}
