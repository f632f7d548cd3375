/* mbopt eval */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "arguments.h"
#include "checkpoints.h"
#include "commands.h"
#include "confusion.h"
#include "json.h"
#include "report.h"

static const struct argp_option flags[] = {READING_FLAGS, MAP_FLAG,   THREADS_FLAG,
                                           JSON_FLAG,     QUIET_FLAG, {0}};

static const command_syntax syntax = {
    .flags = flags,
    .takes_model = true,
    .takes_data = true,
    .about = "Measures a model on labelled data: its mean loss without the penalty, then its "
             "accuracy, AUC and confusion table, or its RMSE and R squared.\v"
             "Examples:\n"
             "  mbopt eval a9a.model a9a.t.xz\n"
             "  mbopt eval fashion.model images.gz --labels labels.gz --json",
};

typedef struct {
    mbopt_model *model;
    mbopt_metrics metrics;
    mbopt_class_metrics *by_class; /* NULL for regression */
} evaluation;

/* clang-format off */
static int print_json(const evaluation *found)
{
    const mbopt_metrics *metrics = &found->metrics;
    if (!found->by_class)
        return json_print(json_pack(
            "{sI so so so}",
            "rows", (json_int_t)metrics->rows,
            "loss", json_number_or_null(metrics->loss),
            "rmse", json_number_or_null(metrics->rmse),
            "r_squared", json_number_or_null(metrics->r_squared)));
    return json_print(json_pack(
        "{sI so so so so so so}",
        "rows", (json_int_t)metrics->rows,
        "loss", json_number_or_null(metrics->loss),
        "accuracy", json_number_or_null(metrics->accuracy),
        "auc", json_number_or_null(found->by_class->auc),
        "classes", class_names_json(found->model),
        "confusion", confusion_json(found->model, found->by_class),
        "mistakes", mistakes_json(found->model, found->by_class)));
}
/* clang-format on */

static void print_for_classes(const evaluation *found)
{
    const mbopt_metrics *metrics = &found->metrics;
    printf("accuracy  %.2f%% (%.0f right)\n", 100 * metrics->accuracy,
           metrics->accuracy * (double)metrics->rows);
    if (isnan(found->by_class->auc))
        puts("auc       none: the rows are all of one class");
    else
        printf("auc       %.6f%s\n", found->by_class->auc,
               mbopt_model_classes(found->model) > 2 ? " (the mean of each class against the rest)"
                                                     : "");
    putchar('\n');
    print_confusion(found->model, found->by_class);
}

static void print_for_values(const mbopt_metrics *metrics)
{
    printf("rmse      %.7g\n", metrics->rmse);
    if (isnan(metrics->r_squared))
        puts("r squared none: the labels are all equal");
    else
        printf("r squared %.6g\n", metrics->r_squared);
}

static int print_evaluation(const evaluation *found, bool json)
{
    if (json)
        return print_json(found);
    printf("rows      %" PRId64 "\nloss      %.7g\n", found->metrics.rows, found->metrics.loss);
    if (found->by_class)
        print_for_classes(found);
    else
        print_for_values(&found->metrics);
    return EXIT_SUCCESS;
}

int run_eval(int argc, char **argv)
{
    const command_arguments arguments = arguments_parse(&syntax, argc, argv);
    evaluation found = {.metrics = {.size = sizeof found.metrics}};
    mbopt_data *data = NULL;
    mbopt_status status = checkpoints_load_for_use(arguments.model, &found.model);
    const mbopt_read_options reading = arguments_reading(&arguments, found.model);
    if (status == MBOPT_OK)
        status = mbopt_data_read_with(arguments.data, &reading, &data);
    if (status == MBOPT_OK)
        status = mbopt_evaluate(found.model, data, &found.metrics);
    if (status == MBOPT_OK && mbopt_model_classes(found.model))
        status = mbopt_evaluate_classes(found.model, data, &found.by_class);
    const int exit_status =
        status == MBOPT_OK ? print_evaluation(&found, arguments.json) : report_status(status);
    mbopt_class_metrics_free(found.by_class);
    mbopt_data_free(data);
    mbopt_model_free(found.model);
    return exit_status;
}
