/* The mbopt program: finds the command and hands over to it. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "arguments.h"
#include "commands.h"
#include "interrupt.h"
#include "job.h"
#include "report.h"

typedef struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *help;
} command;

static const command commands[] = {
    {"train", run_train, "Fit a model to a data file"},
    {"predict", run_predict, "Write a model's prediction for each row"},
    {"eval", run_eval, "Measure a model's loss, and its accuracy or RMSE"},
    {"sweep", run_sweep, "Find the best batch size and rate, and write a report"},
    {"convert", run_convert, "Turn data of any size into a file that can be mapped"},
    {"export", run_export, "Write a model's weights for LIBLINEAR, or as CSV"},
    {"devices", run_devices, "List the CPU and the CUDA cards"},
};
enum { COMMAND_COUNT = sizeof commands / sizeof *commands };

static const char about[] =
    "Trains linear models with mini-batch methods, on CUDA or on the CPU.\v"
    "Examples:\n"
    "  mbopt train a9a.xz -o a9a.model\n"
    "  mbopt eval a9a.model a9a.t.xz\n"
    "  mbopt predict a9a.model a9a.t.xz -o labels.txt\n"
    "  mbopt sweep a9a.xz -o a9a-sweep\n"
    "  mbopt train --help\n"
    "\n"
    "Exit status: 0 done, 1 bad data or a failure, 2 bad usage, 3 diverged,\n"
    "128 + n stopped by signal n.";

typedef struct {
    const command *command;
    int position; /* of its name among the arguments */
} choice;

/* NOLINTNEXTLINE(readability-non-const-parameter): argp fixes the type */
static error_t parse_command(int key, char *word, struct argp_state *state)
{
    choice *chosen = state->input;
    if (key == ARGP_KEY_NO_ARGS)
        argp_state_help(state, stderr,
                        (ARGP_HELP_STD_HELP & ~ARGP_HELP_EXIT_OK) | ARGP_HELP_EXIT_ERR);
    if (key == 'h' || (key == ARGP_KEY_ARG && strcmp(word, "help") == 0))
        argp_state_help(state, stdout, ARGP_HELP_STD_HELP);
    if (key != ARGP_KEY_ARG)
        return ARGP_ERR_UNKNOWN;
    for (int i = 0; i < COMMAND_COUNT; i++)
        if (strcmp(word, commands[i].name) == 0)
            *chosen = (choice){&commands[i], state->next - 1};
    if (!chosen->command)
        argp_error(state, "'%s' is not a command", word);
    state->next = state->argc; /* the rest is the command's */
    return 0;
}

static void print_version(FILE *stream, struct argp_state *state)
{
    (void)state;
    fprintf(stream, "mbopt %s\n", mbopt_version());
}

/* Otherwise an output file could take a closed stream's number, and receive its text. Writes to
 * these stand-ins fail, as they should. */
static void fill_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", O_RDONLY);
}

int main(int argc, char **argv)
{
    fill_closed_streams();
    interrupt_install();
    atexit(flush_stdout);
    argp_err_exit_status = EXIT_USAGE;
    argp_program_version_hook = print_version;

    struct argp_option listing[COMMAND_COUNT + 4] = {
        {.doc = "Commands:", .group = 1},
        [COMMAND_COUNT + 1] = {.doc = "Options:", .group = -1},
        [COMMAND_COUNT + 2] = SHORT_HELP_FLAG,
    };
    for (int i = 0; i < COMMAND_COUNT; i++)
        listing[i + 1] = (struct argp_option){.name = commands[i].name,
                                              .flags = OPTION_DOC | OPTION_NO_USAGE,
                                              .doc = commands[i].help};
    const struct argp parser = {.options = listing,
                                .parser = parse_command,
                                .args_doc = "COMMAND [ARGUMENT...]",
                                .doc = about};
    choice chosen = {0};
    if (argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &chosen) != 0)
        return report_failure(EXIT_FAILURE, "no memory to read the arguments");

    static char title[32]; /* argp puts it in help and messages */
    snprintf(title, sizeof title, "mbopt %s", chosen.command->name);
    argv[chosen.position] = title;
    const int status = chosen.command->run(argc - chosen.position, argv + chosen.position);
    fflush(stdout); /* mpirun may end this rank as soon as another has left */
    job_leave();
    return status;
}
