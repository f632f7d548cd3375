/* Every command's flags and operands, read with argp. */
#pragma once

#include <argp.h>

#include "mbopt.h"

enum { KEY_LABELS = 256, KEY_HISTORY, KEY_PROBABILITIES, KEY_JSON, KEY_FIRST_TRAINING_OPTION };

/* clang-format off */
#define SHORT_HELP_FLAG {.key = 'h', .flags = OPTION_HIDDEN}
#define LABELS_FLAG {"labels", KEY_LABELS, "FILE", 0, "The labels of .npy or IDX data", 0}
#define JSON_FLAG {"json", KEY_JSON, NULL, 0, "Print one JSON object on standard output", 0}
#define QUIET_FLAG {"quiet", 'q', NULL, 0, "Print only results and errors", 0}
/* clang-format on */

typedef struct {
    const struct argp_option *flags; /* ends with an empty entry */
    bool takes_model, takes_data;    /* its operands, in this order */
    bool takes_training_options;
    const char *about; /* what it does, then '\v' and examples */
} command_syntax;

typedef struct {
    const char *model, *data, *labels; /* inputs */
    const char *output, *history;
    bool probabilities, json, quiet;
    mbopt_options options;
} command_arguments;

/* Exits after --help or --version, and on bad usage. */
command_arguments arguments_parse(const command_syntax *syntax, int argc, char **argv);
