/* mbopt train */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "checkpoints.h"
#include "commands.h"
#include "history.h"
#include "interrupt.h"
#include "job.h"
#include "json.h"
#include "output.h"
#include "progress.h"
#include "reading.h"
#include "report.h"
#include "resume.h"
#include "training.h"
#include "validation.h"

static const struct argp_option flags[] = {
    {"output", 'o', "MODEL", 0, "Save the model as this safetensors file", 0},
    {"history", KEY_HISTORY, "FILE", 0, "Write the objective and any validation by epoch, as CSV",
     0},
    {"resume", KEY_RESUME, "MODEL", 0,
     "Go on with the run that left this model, on the same data and with its options", 0},
    {"checkpoint-every", KEY_CHECKPOINT_EVERY, "INTERVAL", 0,
     "Save the run so far to -o this often: 30s, 10m, 2h, 5epochs, 1000steps or never "
     "(default: 1m)",
     0},
    READING_FLAGS,
    MAP_FLAG,
    WEIGHTS_FLAG,
    VALIDATION_FLAGS,
    ALONE_FLAG,
    JSON_FLAG,
    QUIET_FLAG,
    {0},
};

static const command_syntax syntax = {
    .flags = flags,
    .takes_data = true,
    .takes_training_options = true,
    .about = "Fits a linear model to a CSV, LIBSVM, .npy or IDX file, plain or compressed.\v"
             "Examples:\n"
             "  mbopt train a9a.xz -o a9a.model\n"
             "  mbopt train penguins.csv --label-column species -o penguins.model\n"
             "  mbopt train images.gz --labels labels.gz -o fashion.model --device cuda\n"
             "  mbopt train x.npy --labels y.npy --loss squared -o prices.model\n"
             "  mbopt train a9a.xz --validation-fraction 0.1 --early-stopping -o a9a.model\n"
             "  mbopt train a9a.xz --resume a9a.model -o a9a.model\n"
             "  mpirun -n 4 mbopt train clicks.mbopt --batch-size 65536 -o clicks.model\n"
             "  mbopt train a9a.xz --optimizer nesterov --lr 0.05 --batch-size 256 \\\n"
             "      --epochs 20 --history curve.csv --json",
};

typedef struct {
    command_arguments arguments;
    resumed_run resumed;
    history_file history;
    int history_status;
    checkpoint_file checkpoints;
    training_data data;
    mbopt_model *model;
} training;

static bool writes_history(const training *run)
{
    return run->arguments.history && run->history_status == EXIT_SUCCESS;
}

static bool on_progress(const mbopt_progress *progress, void *context)
{
    training *run = context;
    const bool goes_on = training_progress(&run->arguments, progress);
    if (writes_history(run) && !isnan(progress->objective))
        run->history_status = history_add(&run->history, progress);
    return goes_on && run->history_status == EXIT_SUCCESS;
}

/* The history goes first: a resumed run drops rows past its model, but cannot make up for any. */
static void on_checkpoint(const mbopt_model *checkpoint, void *context)
{
    training *run = context;
    interrupt_hold();
    if (writes_history(run))
        run->history_status = output_publish(&run->history.output);
    checkpoints_offer(&run->checkpoints, checkpoint);
    interrupt_defer();
}

static int fit(training *run)
{
    mbopt_options options = run->arguments.options;
    options.on_progress = on_progress;
    options.on_remark = report_library_remark;
    options.on_checkpoint = run->checkpoints.is_periodic ? on_checkpoint : NULL;
    options.context = run;
    options.ranks = job_ranks();
    options.validation = run->data.validation;
    options.history = run->arguments.history != NULL;
    const mbopt_status status =
        run->resumed.model ? mbopt_resume(run->resumed.model, run->data.rows, &options, &run->model)
                           : mbopt_train(run->data.rows, &options, &run->model);
    progress_clear();
    interrupt_hold();
    const int outcome = job_report(status);
    return outcome == EXIT_SUCCESS ? job_agree(run->history_status) : outcome;
}

static int save(training *run)
{
    if (!run->arguments.output)
        return interrupt_pending() || mbopt_model_summary(run->model)->stopped
                   ? training_stopped("nothing was saved, since there was no -o")
                   : EXIT_SUCCESS;
    return checkpoints_save(&run->checkpoints, run->model);
}

static int report_stop(const training *run)
{
    const mbopt_summary *summary = mbopt_model_summary(run->model);
    if (!summary->stopped)
        return training_stopped("the run had finished, and its model is saved");
    char outcome[160];
    snprintf(outcome, sizeof outcome,
             "the run is saved as of step %" PRId64 " (epoch %.4g), and --resume goes on with it",
             summary->steps, summary->epochs);
    return training_stopped(outcome);
}

/* Takes the object that every run has, and returns it with the keys that only some have. */
static json_t *with_extras(const training *run, json_t *object)
{
    const mbopt_summary *summary = mbopt_model_summary(run->model);
    if (summary->finish)
        object =
            json_merge(object, json_pack("{ss sI so}", "finish", summary->finish,
                                         "mini_batch_steps", (json_int_t)summary->mini_batch_steps,
                                         "gap", json_number_or_null(summary->gap)));
    if (summary->averaged)
        object = json_merge(object, json_pack("{sI}", "averaged", (json_int_t)summary->averaged));
    if (!run->data.validation)
        return object;
    /* clang-format off */
    object = json_merge(object, json_pack(
        "{sb sI sf sI}",
        "stopped_early", summary->stopped_early,
        "kept_steps", (json_int_t)summary->kept_steps,
        "kept_epochs", summary->kept_epochs,
        "validation_rows", (json_int_t)summary->validation_rows));
    /* clang-format on */
    return with_validation(object, run->arguments.options.loss, summary->validation);
}

static int print_json(const training *run)
{
    const mbopt_summary *summary = mbopt_model_summary(run->model);
    /* clang-format off */
    return json_print(with_extras(run, json_pack(
        "{sI sI ss ss si si si ss ss so ss ss so sI sI so sb so sI sf sf sf so}",
        "rows", (json_int_t)summary->rows,
        "features", (json_int_t)mbopt_data_features(run->data.rows),
        "storage", storage_name(mbopt_data_storage(run->data.rows)),
        "element", element_name(mbopt_data_element(run->data.rows)),
        "classes", mbopt_model_classes(run->model),
        "outputs", mbopt_model_outputs(run->model),
        "ranks", mbopt_ranks_count(job_ranks()),
        "device", summary->device,
        "engine", summary->engine,
        "detail", json_text_or_null(summary->detail),
        "optimizer", summary->optimizer,
        "schedule", summary->schedule,
        "lr", json_number_or_null(summary->lr),
        "batch_size", (json_int_t)summary->batch_size,
        "steps", (json_int_t)summary->steps,
        "epochs", json_number_or_null(summary->epochs),
        "converged", summary->converged,
        "objective", json_number_or_null(summary->objective),
        "nonzero_weights", (json_int_t)summary->nonzero_weights,
        "load_seconds", run->data.read_seconds + summary->prepare_seconds,
        "prepare_seconds", summary->prepare_seconds,
        "train_seconds", summary->train_seconds,
        "model", json_text_or_null(run->arguments.output))));
    /* clang-format on */
}

static void print_method(FILE *stream, const mbopt_summary *summary)
{
    fputs("method     ", stream);
    if (!summary->finish || summary->mini_batch_steps)
        fprintf(stream, "%s, batch size %" PRId64 ", rate %.3g, schedule %s%s", summary->optimizer,
                summary->batch_size, summary->lr, summary->schedule,
                summary->finish ? "; then " : "\n");
    if (summary->finish)
        fprintf(stream, "%s\n", summary->finish);
}

static void print_summary(const training *run)
{
    const command_arguments *arguments = &run->arguments;
    const mbopt_summary *summary = mbopt_model_summary(run->model);
    const bool stdout_taken =
        output_is_stdout(arguments->output) || output_is_stdout(arguments->history);
    FILE *stream = stdout_taken ? stderr : stdout;
    fprintf(stream, "data       %" PRId64 " x %" PRId64 ", %s", summary->rows,
            mbopt_data_features(run->data.rows), storage_name(mbopt_data_storage(run->data.rows)));
    if (mbopt_model_classes(run->model))
        fprintf(stream, ", %d classes", mbopt_model_classes(run->model));
    fprintf(stream, ", loaded in %.3f s\n", run->data.read_seconds + summary->prepare_seconds);
    fprintf(stream, "device     %s, %s engine (%s)", summary->device, summary->engine,
            summary->detail);
    if (job_ranks())
        fprintf(stream, " on each of %d ranks", mbopt_ranks_count(job_ranks()));
    fputc('\n', stream);
    print_method(stream, summary);
    fprintf(stream, "steps      %" PRId64 " (epoch %.6g), in %.3f s\n", summary->steps,
            summary->epochs, summary->train_seconds);
    if (summary->kept_steps < summary->steps)
        fprintf(stream, "kept       step %" PRId64 " (epoch %.6g), the best in validation%s\n",
                summary->kept_steps, summary->kept_epochs,
                summary->stopped_early ? "; stopped early" : "");
    if (summary->averaged)
        fprintf(stream, "average    of %" PRId64 " iterates\n", summary->averaged);
    fprintf(stream, "objective  %.7g%s\n", summary->objective,
            summary->converged ? ", converged" : "");
    if (run->data.validation)
        fprintf(stream, "validation %s, on %" PRId64 " rows\n",
                describe_validation(arguments->options.loss, summary->validation).text,
                summary->validation_rows);
    fprintf(stream, "weights    %" PRId64 " of %" PRId64 " are not zero\n",
            summary->nonzero_weights,
            mbopt_model_outputs(run->model) * mbopt_model_features(run->model));
    if (arguments->output)
        fprintf(stream, "model      %s\n", arguments->output);
}

static int print_result(const training *run)
{
    if (!run->arguments.output)
        report_remark("no model was saved; add -o MODEL to keep one");
    if (run->arguments.json)
        return print_json(run);
    if (!run->arguments.quiet)
        print_summary(run);
    return EXIT_SUCCESS;
}

/* As in most programs, "-" stands for standard output. */
static const char *expand_dash(const char *path)
{
    return path && strcmp(path, "-") == 0 ? "/dev/stdout" : path;
}

/* Only the first rank has any. */
static int check_outputs(command_arguments *arguments)
{
    if (!job_is_first()) {
        arguments->output = arguments->history = arguments->checkpoint_every = NULL;
        arguments->json = false;
    }
    arguments->output = expand_dash(arguments->output);
    arguments->history = expand_dash(arguments->history);
    if (isatty(STDOUT_FILENO) && output_is_stdout(arguments->output))
        return report_failure(EXIT_USAGE, "a model is binary, and does not belong on a terminal");
    return outputs_check(arguments);
}

static int open_history(training *run)
{
    return run->arguments.history
               ? history_open(&run->history, &run->arguments, run->data.validation,
                              run->resumed.model ? run->resumed.info.steps : -1)
               : EXIT_SUCCESS;
}

int run_train(int argc, char **argv)
{
    training run = {.arguments = arguments_parse(&syntax, argc, argv), .data.is_share = true};
    int status = job_join(&run.arguments);
    if (status == EXIT_SUCCESS)
        status = job_agree(check_outputs(&run.arguments));
    if (status == EXIT_SUCCESS && run.arguments.resume)
        status = resumed_open(&run.arguments, &run.resumed);
    if (status == EXIT_SUCCESS)
        status = job_agree(checkpoints_open(&run.arguments, &run.checkpoints));
    run.data.model = run.resumed.model;
    if (status == EXIT_SUCCESS)
        status = training_read(&run.arguments, &run.data);
    if (status == EXIT_SUCCESS)
        status = job_agree(open_history(&run));
    if (status == EXIT_SUCCESS)
        status = fit(&run);
    if (status == EXIT_SUCCESS)
        status = save(&run);
    checkpoints_close(&run.checkpoints, status);
    status = output_close(&run.history.output, status);
    if (status == EXIT_SUCCESS)
        status = interrupt_pending() || mbopt_model_summary(run.model)->stopped
                     ? report_stop(&run)
                     : print_result(&run);
    mbopt_model_free(run.model);
    mbopt_model_free(run.resumed.model);
    training_data_free(&run.data);
    return status;
}
