/* Every command's flags and operands, read with argp. */
#pragma once

#include <argp.h>

#include "mbopt.h"

enum {
    KEY_LABELS = 256,
    KEY_STORAGE,
    KEY_ELEMENT,
    KEY_MAP,
    KEY_LABEL_COLUMN,
    KEY_IGNORE_COLUMNS,
    KEY_TEXT_COLUMNS,
    KEY_SEPARATOR,
    KEY_DECIMAL,
    KEY_HEADER,
    KEY_SKIP_LINES,
    KEY_ENCODING,
    KEY_THREADS,
    KEY_WEIGHTS,
    KEY_HISTORY,
    KEY_PROBABILITIES,
    KEY_JSON,
    KEY_SEEDS,
    KEY_TARGET,
    KEY_MEMORY,
    KEY_EXACT_CURVES,
    KEY_ALONE,
    KEY_VALIDATION,
    KEY_VALIDATION_LABELS,
    KEY_VALIDATION_FRACTION,
    KEY_VALIDATION_SEED,
    KEY_RESUME,
    KEY_CHECKPOINT_EVERY,
    KEY_FORMAT,
    KEY_LIKE,
    KEY_MODEL,
    KEY_FIRST_TRAINING_OPTION
};
enum { MAX_TRAINING_OPTIONS = 128 };

/* clang-format off */
#define SHORT_HELP_FLAG {.key = 'h', .flags = OPTION_HIDDEN}
#define READING_FLAGS \
    {"labels", KEY_LABELS, "FILE", 0, "The labels of .npy or IDX data", 0}, \
    {"label-column", KEY_LABEL_COLUMN, "NAME|N", 0, \
     "The CSV column of labels, from 1 (default: label, target or class, else the last)", 0}, \
    {"ignore-columns", KEY_IGNORE_COLUMNS, "LIST", 0, "CSV columns to leave out: id,3", 0}, \
    {"text-columns", KEY_TEXT_COLUMNS, "LIST", 0, "CSV columns whose numbers are categories", 0}, \
    {"separator", KEY_SEPARATOR, "CHAR", 0, "Between CSV cells; or tab, or space", 0}, \
    {"decimal", KEY_DECIMAL, "NAME", 0, "The decimal mark in CSV: auto (default), point, comma", 0}, \
    {"header", KEY_HEADER, "NAME", 0, "Whether CSV has a header: auto (default), yes, no", 0}, \
    {"skip-lines", KEY_SKIP_LINES, "N", 0, "Lines to skip at the top of a CSV file", 0}, \
    {"encoding", KEY_ENCODING, "NAME", 0, "Of text that is not UTF-8, such as windows-1252", 0}, \
    {"storage", KEY_STORAGE, "NAME", 0, "How rows are kept: auto (default), dense, sparse", 0}, \
    {"element", KEY_ELEMENT, "NAME", 0, \
     "The values of dense rows: auto (default), float32, bf16, uint8", 0}
#define MAP_FLAG \
    {"map", KEY_MAP, "NAME", 0, "Leave the rows in their file: auto (default; if large), yes, no", 0}
#define THREADS_FLAG {"threads", KEY_THREADS, "N", 0, "The most threads to use", 0}
#define WEIGHTS_FLAG \
    {"weights", KEY_WEIGHTS, "FILE", 0, "A weight for each row: one number a line, or .npy", 0}
#define JSON_FLAG {"json", KEY_JSON, NULL, 0, "Print one JSON object on standard output", 0}
#define QUIET_FLAG {"quiet", 'q', NULL, 0, "Print only results and errors", 0}
#define VALIDATION_FLAGS \
    {"validation", KEY_VALIDATION, "FILE", 0, "Measure the loss and accuracy or RMSE here too", 0}, \
    {"validation-labels", KEY_VALIDATION_LABELS, "FILE", 0, "The labels of that file", 0}, \
    {"validation-fraction", KEY_VALIDATION_FRACTION, "X", 0, \
     "Validate on this share of each class's rows, and train on the rest", 0}, \
    {"validation-seed", KEY_VALIDATION_SEED, "N", 0, "Picks those rows (default: 0)", 0}
/* clang-format on */

/* A training option that has another meaning or default in one command. */
typedef struct {
    const char *name, *argument, *help;
    const char *default_choice; /* if the option takes words */
    bool list;                  /* its text is kept, and left to the command to read */
} option_variant;

typedef struct {
    const struct argp_option *flags; /* ends with an empty entry */
    bool takes_model, takes_data;    /* its operands, in this order */
    bool takes_training_options;
    const option_variant *variants; /* ends with an empty entry; may be NULL */
    const char *about;              /* what it does, then '\v' and examples */
} command_syntax;

typedef struct {
    const char *model, *data, *labels, *weights;       /* inputs */
    const char *validation, *validation_labels, *like; /* inputs too */
    const char *validation_fraction, *validation_seed;
    const char *resume, *checkpoint_every, *format;
    mbopt_read_options reading; /* all but the paths and the threads */
    const char *output, *history;
    const char *seeds, *target, *memory;
    bool probabilities, alone, exact_curves, json, quiet;
    mbopt_options options;
    const char *typed[MAX_TRAINING_OPTIONS]; /* in the order of mbopt_option_at() */
} command_arguments;

/* Exits after --help or --version, and on bad usage. */
command_arguments arguments_parse(const command_syntax *syntax, int argc, char **argv);

/* How the flags say to read the data. `model` is NULL for training. */
mbopt_read_options arguments_reading(const command_arguments *arguments, const mbopt_model *model);

/* A training option's value as it was typed: "" for a switch, and NULL if it was not given. */
const char *arguments_typed(const command_arguments *arguments, const char *name);

/* NaN unless all of `text` is a number from `low` to `high`. */
double number_between(const char *text, double low, double high);

/* Says what a flag takes instead of `text`. Returns the exit status. */
int refuse_value(const char *flag, const char *allowed, const char *text);
