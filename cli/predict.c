/* mbopt predict */
#include <stdlib.h>
#include <string.h>

#include "checkpoints.h"
#include "commands.h"
#include "float_text.h"
#include "output.h"
#include "report.h"

enum { SLAB_VALUES = 1 << 16, CLASSES_NAMED = 30, STREAM_BUFFER_BYTES = 1 << 16 };

static const struct argp_option flags[] = {
    {"output", 'o', "FILE", 0, "Write here instead of to standard output", 0},
    {"probabilities", KEY_PROBABILITIES, NULL, 0,
     "Write each class's probability, in sorted class order (logistic models)", 0},
    READING_FLAGS,
    THREADS_FLAG,
    QUIET_FLAG,
    {0},
};

static const command_syntax syntax = {
    .flags = flags,
    .takes_model = true,
    .takes_data = true,
    .about = "Writes one line per row: its class, spelt as in the training file, or its value.\v"
             "Examples:\n"
             "  mbopt predict a9a.model a9a.t.xz | head\n"
             "  mbopt predict penguins.model new-birds.csv\n"
             "  mbopt predict fashion.model images.gz --probabilities -o chances.txt",
};

typedef struct {
    command_arguments arguments;
    mbopt_model *model;
    output_file output;
    FILE *stream;
    int width; /* values in a line */
    int64_t slab_rows, rows_written;
    void *slab;
    int write_status; /* an exit status, whose failure has been reported */
} prediction;

static void remark_on_order(const mbopt_model *model)
{
    const int classes = mbopt_model_classes(model);
    char names[1024] = "";
    for (int k = 0, length = 0; k < classes && k < CLASSES_NAMED; k++)
        length += snprintf(names + length, sizeof names - length, " %.32s",
                           mbopt_model_class_name(model, k));
    report_remark("the columns are the classes in sorted order:%s%s", names,
                  classes > CLASSES_NAMED ? " ..." : "");
}

static mbopt_status write_classes(const prediction *job, const mbopt_data *rows, int64_t first,
                                  int64_t count, int *classes)
{
    const mbopt_status status = mbopt_predict_classes(job->model, rows, first, count, classes);
    for (int64_t i = 0; status == MBOPT_OK && i < count; i++) {
        fputs_unlocked(mbopt_model_class_name(job->model, classes[i]), job->stream);
        putc_unlocked('\n', job->stream);
    }
    return status;
}

static mbopt_status write_numbers(const prediction *job, const mbopt_data *rows, int64_t first,
                                  int64_t count, float *values)
{
    const mbopt_status status =
        job->arguments.probabilities
            ? mbopt_predict_probabilities(job->model, rows, first, count, values)
            : mbopt_predict_scores(job->model, rows, first, count, values);
    if (status != MBOPT_OK)
        return status;
    if (job->arguments.probabilities && job->rows_written == 0)
        remark_on_order(job->model);
    for (int64_t i = 0; i < count; i++) {
        for (int k = 0; k < job->width; k++) {
            char text[FLOAT_TEXT_BYTES], *end = float_text(*values++, text);
            *end++ = k + 1 < job->width ? ' ' : '\n';
            fwrite_unlocked(text, 1, end - text, job->stream);
        }
    }
    return MBOPT_OK;
}

static bool writes_classes(const prediction *job)
{
    return mbopt_model_classes(job->model) && !job->arguments.probabilities;
}

static mbopt_status write_batch(const mbopt_data *rows, void *context)
{
    prediction *job = context;
    const int64_t total = mbopt_data_rows(rows);
    for (int64_t first = 0; first < total; first += job->slab_rows) {
        const int64_t count = total - first < job->slab_rows ? total - first : job->slab_rows;
        const mbopt_status status = writes_classes(job)
                                        ? write_classes(job, rows, first, count, job->slab)
                                        : write_numbers(job, rows, first, count, job->slab);
        if (status != MBOPT_OK)
            return status;
        job->rows_written += count;
        if (!job->arguments.output)
            flush_stdout();
        else if ((job->write_status = output_flush(&job->output)) != EXIT_SUCCESS)
            return MBOPT_ERR_FILE;
    }
    return MBOPT_OK;
}

static int write_rows(prediction *job)
{
    static char buffer[STREAM_BUFFER_BYTES];
    job->stream = job->arguments.output ? job->output.file.stream : stdout;
    setvbuf(job->stream, buffer, _IOFBF, sizeof buffer);

    const int classes = mbopt_model_classes(job->model);
    job->width = classes && job->arguments.probabilities ? classes : 1;
    job->slab_rows = SLAB_VALUES / job->width + 1;
    job->slab =
        calloc(job->slab_rows * job->width, writes_classes(job) ? sizeof(int) : sizeof(float));
    if (!job->slab)
        return report_failure(EXIT_FAILURE, "no memory for predictions");
    const mbopt_read_options reading = arguments_reading(&job->arguments, job->model);
    const mbopt_status status = mbopt_data_stream(job->arguments.data, &reading, write_batch, job);
    free(job->slab);
    return job->write_status != EXIT_SUCCESS ? job->write_status : report_status(status);
}

int run_predict(int argc, char **argv)
{
    prediction job = {.arguments = arguments_parse(&syntax, argc, argv)};
    command_arguments *arguments = &job.arguments;
    if (arguments->output && strcmp(arguments->output, "-") == 0)
        arguments->output = NULL;
    int status = outputs_check(arguments);
    if (status == EXIT_SUCCESS)
        status = report_status(checkpoints_load_for_use(arguments->model, &job.model));
    if (status == EXIT_SUCCESS && arguments->output)
        status = output_open(&job.output, arguments->output);
    if (status == EXIT_SUCCESS)
        status = write_rows(&job);
    status = output_close(&job.output, status);
    mbopt_model_free(job.model);
    return status;
}
