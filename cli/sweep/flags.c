#include "sweep/flags.h"

#include <ctype.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "job.h"
#include "report.h"

static const struct argp_option flags[] = {
    {"output", 'o', "DIR", 0, "Write runs.csv, curves.csv and report.html here (required)", 0},
    {"seeds", KEY_SEEDS, "N", 0, "Repeat each setting with N seeds (default: 5, or 1 for auto)", 0},
    {"target", KEY_TARGET, "F", 0,
     "The objective to reach (default: near the lowest, for each penalty)", 0},
    {"memory", KEY_MEMORY, "MB", 0,
     "Memory for the runs under way at once; a larger grid runs in waves", 0},
    {"exact-curves", KEY_EXACT_CURVES, NULL, 0,
     "Compute every point of every curve on all the rows, which is slower", 0},
    READING_FLAGS,
    MAP_FLAG,
    WEIGHTS_FLAG,
    VALIDATION_FLAGS,
    ALONE_FLAG,
    JSON_FLAG,
    QUIET_FLAG,
    {0},
};

static const option_variant variants[] = {
    {"l2", "X,...", "The penalties, each with its own target (default: 1e-4)", .list = true},
    {"optimizer", "NAME,...", "The update rules, which are auto where only --l2 is swept", "adam",
     .list = true},
    {"lr", "X,...", "The learning rates (default: searched for at each batch size)", .list = true},
    {"batch-size", "N|full,...", "The batch sizes (default: from 1 to full, with --drop-last)",
     .list = true},
    {"sampling", "NAME,...", "The ways to draw batches", "shuffle", .list = true},
    {"seed", "N", .help = "The first seed (default: 0)"},
    {"epochs", "X", .help = "Give each run X passes over the data (default: enough to arrive)"},
    {"steps", "N", .help = "Give each run N steps; with --epochs, the sooner ends the run"},
    {0},
};

const command_syntax sweep_syntax = {
    .flags = flags,
    .takes_data = true,
    .takes_training_options = true,
    .variants = variants,
    .about = "Compares batch sizes, each at its own best rate, by how soon they reach a target "
             "objective. Prints the best as a `mbopt train` command, and writes a report. "
             "With validation, it also picks the penalty.\v"
             "Examples:\n"
             "  mbopt sweep a9a.xz -o a9a-sweep\n"
             "  mbopt sweep a9a.xz -o penalty --l2 1e-5,1e-4,1e-3 --validation-fraction 0.2\n"
             "  mbopt sweep a9a.xz -o rules --optimizer sgd,momentum,adam --seeds 3\n"
             "  mbopt sweep a9a.xz -o grid --batch-size 16,256,full --lr 0.001,0.01,0.1 \\\n"
             "      --epochs 20 --target 0.33 --json",
};

static char *trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]);)
        *--end = '\0';
    return text;
}

/* The library reads each item, as it would for `train`, into this field of its options. */
typedef struct {
    const char *name;
    size_t offset, size;
    bool numeric; /* so `auto` is no value, but leaves the list to the library */
} list_flag;

static int read_items(list_flag flag, char *text, char *values, int *count)
{
    const bool alone = !strchr(text, ',');
    while (text) {
        const char *item = trim(strsep(&text, ","));
        if (!*item)
            return report_failure(EXIT_USAGE, "--%s has an empty item", flag.name);
        if (flag.numeric && strcmp(item, "auto") == 0)
            return alone ? EXIT_SUCCESS
                         : report_failure(EXIT_USAGE, "--%s takes 'auto' only alone", flag.name);
        mbopt_options scratch = MBOPT_OPTIONS_INIT;
        const mbopt_status status = mbopt_options_set(&scratch, flag.name, item);
        if (status != MBOPT_OK)
            return report_status(status);
        memcpy(values + (size_t)(*count)++ * flag.size, (char *)&scratch + flag.offset, flag.size);
    }
    return EXIT_SUCCESS;
}

/* Does nothing unless *status is success. */
static void *read_list(const command_arguments *arguments, list_flag flag, int *count, int *status)
{
    const char *typed = arguments_typed(arguments, flag.name);
    if (!typed || *status != EXIT_SUCCESS)
        return NULL;
    char *text = strdup(typed), *values = calloc(strlen(typed) / 2 + 1, flag.size);
    *status = text && values ? read_items(flag, text, values, count)
                             : report_failure(EXIT_FAILURE, "no memory to read --%s", flag.name);
    free(text);
    return values;
}

static int read_lists(const command_arguments *arguments, mbopt_grid *grid)
{
    int status = EXIT_SUCCESS;
#define LIST(name, field, numeric, count)                                                          \
    read_list(arguments,                                                                           \
              (list_flag){name, offsetof(mbopt_options, field), sizeof arguments->options.field,   \
                          numeric},                                                                \
              &grid->count, &status)
    grid->optimizers = LIST("optimizer", optimizer, false, optimizer_count);
    grid->batch_sizes = LIST("batch-size", batch_size, true, batch_size_count);
    grid->rates = LIST("lr", lr, true, rate_count);
    grid->penalties = LIST("l2", l2, true, penalty_count);
    grid->samplings = LIST("sampling", sampling, false, sampling_count);
#undef LIST
    return status;
}

static int read_numbers(const command_arguments *arguments, mbopt_grid *grid)
{
    if (arguments->seeds) {
        const double seeds = number_between(arguments->seeds, 1, INT_MAX);
        if (seeds != floor(seeds))
            return refuse_value("seeds", "a whole number from 1 to 2147483647", arguments->seeds);
        grid->seeds = (int)seeds;
    }
    if (arguments->target && strcmp(arguments->target, "auto") != 0) {
        grid->target = number_between(arguments->target, 0, DBL_MAX);
        if (isnan(grid->target))
            return refuse_value("target", "an objective, which is a number from 0 up",
                                arguments->target);
    }
    if (arguments->memory && strcmp(arguments->memory, "auto") != 0) {
        const double megabytes = number_between(arguments->memory, DBL_MIN, 1e12);
        if (isnan(megabytes))
            return refuse_value("memory", "megabytes, above 0 and at most 1e12", arguments->memory);
        grid->memory = (int64_t)ceil(1e6 * megabytes);
    }
    return EXIT_SUCCESS;
}

int grid_from_flags(const command_arguments *arguments, mbopt_grid *grid)
{
    *grid = MBOPT_GRID_INIT;
    grid->exact_curves = arguments->exact_curves;
    int status = read_lists(arguments, grid);
    if (status == EXIT_SUCCESS)
        status = read_numbers(arguments, grid);
    if (status == EXIT_SUCCESS)
        status = report_status(mbopt_sweep_check(&arguments->options, grid));
    return status;
}

void grid_free(mbopt_grid *grid)
{
    free((void *)grid->optimizers);
    free((void *)grid->batch_sizes);
    free((void *)grid->rates);
    free((void *)grid->penalties);
    free((void *)grid->samplings);
}
