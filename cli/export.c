/* mbopt export */
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "checkpoints.h"
#include "commands.h"
#include "float_text.h"
#include "output.h"
#include "quoting.h"
#include "report.h"

static const struct argp_option flags[] = {
    {"format", KEY_FORMAT, "NAME", 0,
     "liblinear: a model for liblinear-predict; csv: a row for each feature's weights", 0},
    {"output", 'o', "FILE", 0, "Write here instead of to standard output", 0},
    QUIET_FLAG,
    {0},
};

static const command_syntax syntax = {
    .flags = flags,
    .takes_model = true,
    .about = "Writes a model's weights as text, in the data's own units.\v"
             "Examples:\n"
             "  mbopt export a9a.model --format liblinear -o a9a.liblinear\n"
             "  mbopt export prices.model --format csv -o weights.csv",
};

/* LIBLINEAR reads doubles, so it gets the digits of the very number that a float32 is. */
static void write_line(FILE *out, const float *values, int64_t stride, int count, char separator)
{
    for (int k = 0; k < count; k++) {
        char text[DOUBLE_TEXT_BYTES];
        char *end = separator == ',' ? float_text(values[k * stride], text)
                                     : double_text(values[k * stride], text);
        *end++ = (char)(k + 1 < count ? separator : '\n');
        fwrite_unlocked(text, 1, end - text, out);
    }
}

/* ---- LIBLINEAR ---- */

/* NaN unless the class is spelt as a number that fits LIBLINEAR's int. */
static double whole_label(const mbopt_model *model, int class)
{
    const char *name = mbopt_model_class_name(model, class);
    const double value = strpbrk(name, "xX") ? NAN : number_between(name, INT_MIN, INT_MAX);
    return value == floor(value) ? value : NAN;
}

static bool has_whole_labels(const mbopt_model *model)
{
    for (int k = 0; k < mbopt_model_classes(model); k++)
        if (isnan(whole_label(model, k)) ||
            (k > 0 && whole_label(model, k) <= whole_label(model, k - 1)))
            return false;
    return true;
}

/* Even under --quiet: without it the predictions cannot be read. */
static void state_mapping(const mbopt_model *model)
{
    fputs("mbopt: LIBLINEAR's labels are whole numbers, so the classes are numbered:", stderr);
    for (int k = 0; k < mbopt_model_classes(model); k++) {
        fprintf(stderr, "%s %d = ", k ? "," : "", k);
        write_plain(stderr, mbopt_model_class_name(model, k));
    }
    fputc('\n', stderr);
}

/* Of two classes, LIBLINEAR gives a positive score to the first. */
static void write_labels(FILE *out, const mbopt_model *model)
{
    const int classes = mbopt_model_classes(model);
    const bool keeps_labels = has_whole_labels(model);
    if (!keeps_labels)
        state_mapping(model);
    fputs("label", out);
    for (int i = 0; i < classes; i++) {
        const int k = classes == 2 ? 1 - i : i;
        fprintf(out, " %d", keeps_labels ? (int)whole_label(model, k) : k);
    }
    fputc('\n', out);
}

/* In prediction the solver says only whether to classify, and whether there are probabilities. */
static const char *solver_for(const mbopt_options *options)
{
    switch (options->loss) {
    case MBOPT_LOSS_LOGISTIC:
        return options->l1 > 0.0 ? "L1R_LR" : "L2R_LR";
    case MBOPT_LOSS_HINGE:
        return "L2R_L1LOSS_SVC_DUAL";
    case MBOPT_LOSS_SQUARED_HINGE:
        return options->l1 > 0.0 ? "L1R_L2LOSS_SVC" : "L2R_L2LOSS_SVC";
    case MBOPT_LOSS_SQUARED:
    case MBOPT_LOSS_HUBER:
        break;
    }
    return "L2R_L2LOSS_SVR";
}

static void remark_on_indices(const mbopt_model *model)
{
    if (mbopt_model_feature_name(model, 0))
        report_remark("LIBLINEAR reads no tables; its features are numbered from 1, in the order "
                      "that --format csv lists them");
    else if (mbopt_model_index_base(model) == 0)
        report_failure(EXIT_SUCCESS, "the training file counts features from 0 and LIBLINEAR from "
                                     "1, so add 1 to every index in the files that it reads");
}

static void write_liblinear(FILE *out, const mbopt_model *model)
{
    mbopt_options options = MBOPT_OPTIONS_INIT;
    mbopt_model_options(model, &options);
    const int classes = mbopt_model_classes(model), outputs = mbopt_model_outputs(model);
    const int64_t features = mbopt_model_features(model);
    remark_on_indices(model);
    fprintf(out, "solver_type %s\nnr_class %d\n", solver_for(&options), classes ? classes : 2);
    if (classes)
        write_labels(out, model);
    fprintf(out, "nr_feature %" PRId64 "\nbias %d\nw\n", features, options.no_intercept ? -1 : 1);
    for (int64_t j = 0; j < features; j++)
        write_line(out, mbopt_model_weights(model) + j, features, outputs, ' ');
    if (!options.no_intercept)
        write_line(out, mbopt_model_intercept(model), 1, outputs, ' ');
}

/* ---- CSV ---- */

static void write_csv(FILE *out, const mbopt_model *model)
{
    const int outputs = mbopt_model_outputs(model);
    const int64_t features = mbopt_model_features(model);
    fputs(outputs == 1 ? "feature,weight" : "feature", out);
    for (int k = 0; outputs > 1 && k < outputs; k++) {
        fputc(',', out);
        write_csv_cell(out, mbopt_model_class_name(model, k));
    }
    fputs("\n(intercept),", out);
    write_line(out, mbopt_model_intercept(model), 1, outputs, ',');
    for (int64_t j = 0; j < features; j++) {
        const char *name = mbopt_model_feature_name(model, j);
        if (name)
            write_csv_cell(out, name);
        else
            fprintf(out, "%" PRId64, j + mbopt_model_index_base(model));
        fputc(',', out);
        write_line(out, mbopt_model_weights(model) + j, features, outputs, ',');
    }
    if (mbopt_model_classes(model) == 2)
        report_remark("a positive score means the class %.200s", mbopt_model_class_name(model, 1));
}

int run_export(int argc, char **argv)
{
    command_arguments arguments = arguments_parse(&syntax, argc, argv);
    if (!arguments.format)
        return report_failure(EXIT_USAGE, "export needs --format liblinear or --format csv");
    const bool is_csv = strcmp(arguments.format, "csv") == 0;
    if (!is_csv && strcmp(arguments.format, "liblinear") != 0)
        return refuse_value("format", "liblinear or csv", arguments.format);
    if (arguments.output && strcmp(arguments.output, "-") == 0)
        arguments.output = NULL;

    mbopt_model *model = NULL;
    output_file output = {0};
    int status = outputs_check(&arguments);
    if (status == EXIT_SUCCESS)
        status = report_status(checkpoints_load_for_use(arguments.model, &model));
    if (status == EXIT_SUCCESS && arguments.output)
        status = output_open(&output, arguments.output);
    if (status == EXIT_SUCCESS)
        (is_csv ? write_csv : write_liblinear)(arguments.output ? output.file.stream : stdout,
                                               model);
    if (status == EXIT_SUCCESS && arguments.output)
        status = output_flush(&output);
    mbopt_model_free(model);
    return output_close(&output, status);
}
