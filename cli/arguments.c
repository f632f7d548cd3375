#include "arguments.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "reading.h"
#include "report.h"

typedef struct {
    const command_syntax *syntax;
    command_arguments arguments;
} parse_state;

/* A one-letter option, such as C, is a short flag. */
static int option_key(size_t index)
{
    const char *name = mbopt_option_at(index)->name;
    return name[1] ? KEY_FIRST_TRAINING_OPTION + (int)index : name[0];
}

static const mbopt_option_info *option_at(size_t index)
{
    return index < MAX_TRAINING_OPTIONS ? mbopt_option_at(index) : NULL;
}

/* Past the last option if none has this key. */
static size_t index_of_key(int key)
{
    size_t index = 0;
    while (option_at(index) && option_key(index) != key)
        index++;
    return index;
}

/* The option as this command takes it. */
static option_variant variant_of(const command_syntax *syntax, const mbopt_option_info *info)
{
    for (const option_variant *variant = syntax->variants; variant && variant->name; variant++)
        if (strcmp(variant->name, info->name) == 0)
            return *variant;
    return (option_variant){info->name, info->argument, info->help,
                            info->choices ? info->choices[0] : NULL, false};
}

/* The command's own flags, then the library's options under their headings. */
static struct argp_option *list_flags(const command_syntax *syntax)
{
    size_t own = 0, options = 0;
    while (syntax->flags[own].key)
        own++;
    while (syntax->takes_training_options && option_at(options))
        options++;
    struct argp_option *flags = calloc(own + 2 * options + 2, sizeof *flags);
    if (!flags)
        return NULL;
    memcpy(flags, syntax->flags, own * sizeof *flags);
    struct argp_option *next = flags + own;
    *next++ = (struct argp_option)SHORT_HELP_FLAG;
    for (size_t i = 0; i < options; i++) {
        const mbopt_option_info *info = mbopt_option_at(i);
        const option_variant variant = variant_of(syntax, info);
        if (i == 0 || strcmp(info->group, mbopt_option_at(i - 1)->group) != 0)
            *next++ = (struct argp_option){.doc = info->group};
        *next++ = (struct argp_option){.name = info->name[1] ? info->name : NULL,
                                       .key = option_key(i),
                                       .arg = variant.argument,
                                       .doc = variant.help};
    }
    return flags;
}

/* Adds an option's words to its help. argp frees the result unless it is `help` itself. */
static char *add_choices(int key, const char *help, void *input)
{
    const parse_state *parse = input;
    const mbopt_option_info *info = option_at(index_of_key(key));
    char *text;
    size_t length;
    FILE *stream = info && info->choices ? open_memstream(&text, &length) : NULL;
    if (!stream)
        return (char *)help;
    const char *usual = variant_of(parse->syntax, info).default_choice;
    fputs(help, stream);
    for (const char *const *word = info->choices; *word; word++)
        fprintf(stream, "%s %s%s", word == info->choices ? ":" : ",", *word,
                strcmp(*word, usual) == 0 ? " (default)" : "");
    fclose(stream);
    return text;
}

/* The first operand that the command takes and does not have yet, or NULL. */
static const char **next_operand(parse_state *parse)
{
    if (parse->syntax->takes_model && !parse->arguments.model)
        return &parse->arguments.model;
    return parse->syntax->takes_data && !parse->arguments.data ? &parse->arguments.data : NULL;
}

static error_t parse_training_option(int key, const char *value, struct argp_state *state)
{
    parse_state *parse = state->input;
    const size_t index = index_of_key(key);
    const mbopt_option_info *option = option_at(index);
    if (!option)
        return ARGP_ERR_UNKNOWN;
    parse->arguments.typed[index] = value ? value : "";
    if (!variant_of(parse->syntax, option).list &&
        mbopt_options_set(&parse->arguments.options, option->name, value) != MBOPT_OK)
        argp_error(state, "%s", mbopt_last_error());
    return 0;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): argp fixes the type */
static error_t parse_argument(int key, char *value, struct argp_state *state)
{
    parse_state *parse = state->input;
    command_arguments *arguments = &parse->arguments;
    const char **operand = next_operand(parse);
    switch (key) {
    case 'h':
        argp_state_help(state, stdout, ARGP_HELP_STD_HELP);
        break;
    case 'o':
        arguments->output = value;
        break;
    case 'q':
        arguments->quiet = true;
        break;
    case KEY_LABELS:
        arguments->labels = value;
        break;
    case KEY_THREADS:
        if (mbopt_options_set(&arguments->options, "threads", value) != MBOPT_OK)
            argp_error(state, "%s", mbopt_last_error());
        break;
    case KEY_WEIGHTS:
        arguments->weights = value;
        break;
    case KEY_VALIDATION:
        arguments->validation = value;
        break;
    case KEY_VALIDATION_LABELS:
        arguments->validation_labels = value;
        break;
    case KEY_VALIDATION_FRACTION:
        arguments->validation_fraction = value;
        break;
    case KEY_VALIDATION_SEED:
        arguments->validation_seed = value;
        break;
    case KEY_HISTORY:
        arguments->history = value;
        break;
    case KEY_RESUME:
        arguments->resume = value;
        break;
    case KEY_CHECKPOINT_EVERY:
        arguments->checkpoint_every = value;
        break;
    case KEY_FORMAT:
        arguments->format = value;
        break;
    case KEY_LIKE:
        arguments->like = value;
        break;
    case KEY_MODEL:
        arguments->model = value;
        break;
    case KEY_PROBABILITIES:
        arguments->probabilities = true;
        break;
    case KEY_ALONE:
        arguments->alone = true;
        break;
    case KEY_JSON:
        arguments->json = true;
        break;
    case KEY_SEEDS:
        arguments->seeds = value;
        break;
    case KEY_TARGET:
        arguments->target = value;
        break;
    case KEY_MEMORY:
        arguments->memory = value;
        break;
    case KEY_EXACT_CURVES:
        arguments->exact_curves = true;
        break;
    case ARGP_KEY_ARG:
        if (operand)
            *operand = value;
        else
            argp_error(state, "'%s' is one argument too many", value);
        break;
    case ARGP_KEY_END:
        if (operand)
            argp_error(state, "%s is missing", operand == &arguments->model ? "MODEL" : "DATA");
        /* Options that have variants, or add to a checkpoint's, are for their command to check. */
        if (!parse->syntax->variants && !arguments->resume &&
            mbopt_options_check(&arguments->options) != MBOPT_OK)
            argp_error(state, "%s", mbopt_last_error());
        break;
    default:
        if (reading_flag_parse(key, value, state, &arguments->reading))
            break;
        return parse_training_option(key, value, state);
    }
    return 0;
}

command_arguments arguments_parse(const command_syntax *syntax, int argc, char **argv)
{
    parse_state parse = {syntax,
                         {.reading = MBOPT_READ_OPTIONS_INIT, .options = MBOPT_OPTIONS_INIT}};
    struct argp_option *flags = list_flags(syntax);
    static const char *const operands[2][2] = {{NULL, "DATA"}, {"MODEL", "MODEL DATA"}};
    const struct argp parser = {.options = flags,
                                .parser = parse_argument,
                                .args_doc = operands[syntax->takes_model][syntax->takes_data],
                                .doc = syntax->about,
                                .help_filter = add_choices};
    if (!flags || argp_parse(&parser, argc, argv, 0, NULL, &parse) != 0)
        exit(report_failure(EXIT_FAILURE, "no memory to read the arguments"));
    free(flags);
    report_set_quiet(parse.arguments.quiet);
    return parse.arguments;
}

mbopt_read_options arguments_reading(const command_arguments *arguments, const mbopt_model *model)
{
    mbopt_read_options options = arguments->reading;
    options.labels_path = arguments->labels;
    options.model = model;
    options.on_remark = report_library_remark;
    options.threads = arguments->options.threads;
    return options;
}

const char *arguments_typed(const command_arguments *arguments, const char *name)
{
    for (size_t i = 0; option_at(i); i++)
        if (strcmp(option_at(i)->name, name) == 0)
            return arguments->typed[i];
    return NULL;
}

double number_between(const char *text, double low, double high)
{
    char *end;
    const double value = strtod(text, &end);
    return end > text && !*end && value >= low && value <= high ? value : NAN;
}

int refuse_value(const char *flag, const char *allowed, const char *text)
{
    return report_failure(EXIT_USAGE, "--%s takes %s, not '%.200s'", flag, allowed, text);
}
