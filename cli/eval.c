/* mbopt eval */
#include <inttypes.h>
#include <stdlib.h>

#include "arguments.h"
#include "commands.h"
#include "json.h"
#include "report.h"

static const struct argp_option flags[] = {LABELS_FLAG, JSON_FLAG, QUIET_FLAG, {0}};

static const command_syntax syntax = {
    .flags = flags,
    .takes_model = true,
    .takes_data = true,
    .about = "Measures a model on labelled data: its mean loss without the penalty, and its "
             "accuracy or RMSE.\v"
             "Examples:\n"
             "  mbopt eval a9a.model a9a.t.xz\n"
             "  mbopt eval fashion.model images.gz --labels labels.gz --json",
};

static int print_metrics(const mbopt_metrics *metrics, bool classifies, bool json)
{
    if (json)
        return json_print(
            json_pack("{sI so so}", "rows", (json_int_t)metrics->rows, "loss",
                      json_number_or_null(metrics->loss), classifies ? "accuracy" : "rmse",
                      json_number_or_null(classifies ? metrics->accuracy : metrics->rmse)));
    printf("rows      %" PRId64 "\nloss      %.7g\n", metrics->rows, metrics->loss);
    if (classifies)
        printf("accuracy  %.2f%% (%.0f right)\n", 100 * metrics->accuracy,
               metrics->accuracy * (double)metrics->rows);
    else
        printf("rmse      %.7g\n", metrics->rmse);
    return EXIT_SUCCESS;
}

int run_eval(int argc, char **argv)
{
    const command_arguments arguments = arguments_parse(&syntax, argc, argv);
    mbopt_model *model = NULL;
    mbopt_data *data = NULL;
    mbopt_metrics metrics = {.size = sizeof metrics};
    mbopt_status status = mbopt_model_load(arguments.model, &model);
    if (status == MBOPT_OK)
        status = mbopt_data_read(arguments.data, arguments.labels, model, &data);
    if (status == MBOPT_OK)
        status = mbopt_evaluate(model, data, &metrics);
    const int exit_status =
        status == MBOPT_OK ? print_metrics(&metrics, mbopt_model_classes(model), arguments.json)
                           : report_status(status);
    mbopt_data_free(data);
    mbopt_model_free(model);
    return exit_status;
}
