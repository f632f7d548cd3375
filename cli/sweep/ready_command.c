#include "sweep/ready_command.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "quoting.h"
#include "reading.h"
#include "sweep/phrase.h"

static void write_path(FILE *out, const char *path)
{
    const bool like_a_flag = path[0] == '-' && path[1]; /* a lone dash is standard input */
    fputs(like_a_flag ? " ./" : " ", out);
    write_shell_word(out, path);
}

static void write_input(FILE *out, const char *flag, const char *value)
{
    if (value) {
        fprintf(out, " %s", flag);
        write_path(out, value);
    }
}

/* Whether the value comes from the recommendation, whatever was typed. */
static bool is_settled_by_sweep(const char *name)
{
    static const char *const names[] = {"optimizer", "lr",       "batch-size", "drop-last",
                                        "steps",     "epochs",   "tol",        "l2",
                                        "C",         "sampling", "seed",       "device"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

static void write_typed_flags(FILE *out, const command_arguments *arguments)
{
    for (size_t i = 0; mbopt_option_at(i); i++) {
        const mbopt_option_info *option = mbopt_option_at(i);
        const char *value = arguments_typed(arguments, option->name);
        if (!value || is_settled_by_sweep(option->name))
            continue;
        fprintf(out, " --%s%s", option->name, option->argument ? " " : "");
        if (option->argument)
            write_shell_word(out, value);
    }
}

static void write_number(FILE *out, const char *flag, double value)
{
    if (value != MBOPT_AUTO)
        fprintf(out, " %s %s", flag, exactly(value).text);
}

static void write_count(FILE *out, const char *flag, int64_t value)
{
    if (value == MBOPT_FULL_BATCH)
        fprintf(out, " %s full", flag);
    else if (value != MBOPT_AUTO)
        fprintf(out, " %s %" PRId64, flag, value);
}

/* An option's first word is its default. */
static void write_choice(FILE *out, const char *name, int choice)
{
    for (size_t i = 0; choice && mbopt_option_at(i); i++)
        if (strcmp(mbopt_option_at(i)->name, name) == 0)
            fprintf(out, " --%s %s", name, mbopt_option_at(i)->choices[choice]);
}

static void write_recommended_flags(FILE *out, const command_arguments *arguments,
                                    const mbopt_options *options)
{
    if (options->c != MBOPT_AUTO)
        write_number(out, "-C", options->c);
    else if (arguments_typed(arguments, "l2") || arguments_typed(arguments, "C"))
        write_number(out, "--l2", options->l2);
    write_choice(out, "optimizer", options->optimizer);
    write_number(out, "--lr", options->lr);
    write_count(out, "--batch-size", options->batch_size);
    write_choice(out, "sampling", options->sampling);
    if (options->drop_last)
        fputs(" --drop-last", out);
    write_count(out, "--steps", options->steps);
    write_number(out, "--epochs", options->epochs);
    write_number(out, "--tol", options->tol);
    if (options->seed)
        fprintf(out, " --seed %" PRIu64, options->seed);
    write_choice(out, "device", options->device);
    if (options->device == MBOPT_DEVICE_CUDA && options->device_index != MBOPT_AUTO)
        fprintf(out, ":%d", options->device_index);
}

char *ready_command(const command_arguments *arguments, const mbopt_options *options)
{
    char *text = NULL;
    size_t length;
    FILE *out = options ? open_memstream(&text, &length) : NULL;
    if (!out)
        return NULL;
    fputs("mbopt train", out);
    write_path(out, arguments->data);
    write_input(out, "--labels", arguments->labels);
    write_input(out, "--weights", arguments->weights);
    reading_flags_write(out, &arguments->reading);
    write_input(out, "--validation", arguments->validation);
    write_input(out, "--validation-labels", arguments->validation_labels);
    write_input(out, "--validation-fraction", arguments->validation_fraction);
    write_input(out, "--validation-seed", arguments->validation_seed);
    write_typed_flags(out, arguments);
    write_recommended_flags(out, arguments, options);
    fclose(out);
    return text;
}
