/* mbopt convert */
#include <inttypes.h>
#include <stdlib.h>

#include "arguments.h"
#include "commands.h"
#include "interrupt.h"
#include "json.h"
#include "output.h"
#include "reading.h"
#include "report.h"
#include "training.h"

static const struct argp_option flags[] = {
    {"output", 'o', "FILE", 0, "The file to write", 0},
    READING_FLAGS,
    WEIGHTS_FLAG,
    {"like", KEY_LIKE, "DATA", 0, "Give the rows the features of this converted training file", 0},
    {"model", KEY_MODEL, "MODEL", 0, "Give the rows the features of this model", 0},
    THREADS_FLAG,
    JSON_FLAG,
    QUIET_FLAG,
    {0}};

static const command_syntax syntax = {
    .flags = flags,
    .takes_data = true,
    .about = "Turns data of any format and size into one file that the other commands can map, "
             "and so use without parsing it or holding it in memory.\v"
             "Examples:\n"
             "  mbopt convert clicks.csv.gz -o clicks.rows\n"
             "  mbopt convert later.csv --like clicks.rows -o later.rows\n"
             "  mbopt convert images.gz --labels labels.gz -o images.rows",
};

/* From the first call there is a temporary file, which the library must get to remove. */
static mbopt_status watch(const mbopt_convert_progress *state, void *latest)
{
    *(mbopt_convert_progress *)latest = *state;
    interrupt_defer();
    return interrupt_pending() ? MBOPT_ERR_FILE : MBOPT_OK;
}

static mbopt_status convert(const command_arguments *arguments, mbopt_convert_progress *done)
{
    mbopt_model *model = NULL;
    mbopt_data *like = NULL;
    mbopt_status status = arguments->model ? mbopt_model_load(arguments->model, &model) : MBOPT_OK;
    mbopt_read_options reading = arguments_reading(arguments, model);
    if (arguments->like) {
        mbopt_read_options mapping = MBOPT_READ_OPTIONS_INIT;
        mapping.map = MBOPT_MAP_YES;
        status = mbopt_data_read_with(arguments->like, &mapping, &like);
    }
    reading.like = like;
    reading.weights_path = arguments->weights;
    if (status == MBOPT_OK)
        status = mbopt_data_convert(arguments->data, &reading, arguments->output, watch, done);
    mbopt_data_free(like);
    mbopt_model_free(model);
    return status;
}

/* clang-format off */
static int print_json(const mbopt_convert_progress *done)
{
    return json_print(json_pack(
        "{sI sI ss ss sb sb sI}",
        "rows", (json_int_t)done->rows,
        "features", (json_int_t)done->features,
        "storage", storage_name(done->storage),
        "element", element_name(done->element),
        "labels", done->has_labels,
        "weights", done->has_weights,
        "bytes", (json_int_t)done->bytes));
}
/* clang-format on */

int run_convert(int argc, char **argv)
{
    const command_arguments arguments = arguments_parse(&syntax, argc, argv);
    if (!arguments.output)
        return report_failure(EXIT_USAGE, "convert needs -o FILE, the file to write");
    if (arguments.like && arguments.model)
        return report_failure(EXIT_USAGE,
                              "--like and --model both fix the features; give only one");
    const int exit_status = outputs_check(&arguments);
    if (exit_status != EXIT_SUCCESS)
        return exit_status;
    mbopt_convert_progress done = {0};
    const mbopt_status status = convert(&arguments, &done);
    if (status != MBOPT_OK)
        return interrupt_pending() ? training_stopped("nothing was written")
                                   : report_status(status);
    if (!done.has_labels)
        report_remark("%s lacks labels, which training and eval will need", arguments.output);
    if (arguments.json)
        return print_json(&done);
    if (!arguments.quiet)
        printf("data       %" PRId64 " x %" PRId64 ", %s, %s, %.1f MB\n", done.rows, done.features,
               storage_name(done.storage), element_name(done.element), 1e-6 * (double)done.bytes);
    return EXIT_SUCCESS;
}
