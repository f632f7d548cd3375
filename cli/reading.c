#include "reading.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "arguments.h"
#include "quoting.h"

static const char *const storage_words[] = {"auto", "dense", "sparse", NULL};
static const char *const element_words[] = {"auto", "float32", "bf16", "uint8", NULL};
static const char *const decimal_words[] = {"auto", "point", "comma", NULL};
static const char *const answer_words[] = {"auto", "yes", "no", NULL};

const char *storage_name(mbopt_storage storage)
{
    return storage_words[storage];
}

const char *element_name(mbopt_element_type element)
{
    return element_words[element];
}

static int parse_choice(const char *flag, const char *const words[], const char *word,
                        const struct argp_state *state)
{
    for (int choice = 0; words[choice]; choice++)
        if (strcmp(word, words[choice]) == 0)
            return choice;
    char list[64], *end = stpcpy(list, words[0]);
    for (int choice = 1; words[choice]; choice++)
        end = stpcpy(stpcpy(end, words[choice + 1] ? ", " : " or "), words[choice]);
    argp_error(state, "--%s takes %s, not '%.200s'", flag, list, word);
    return 0;
}

static char parse_decimal(const char *word, const struct argp_state *state)
{
    if (strcmp(word, ".") == 0 || strcmp(word, ",") == 0)
        return word[0];
    return "\0.,"[parse_choice("decimal", decimal_words, word, state)];
}

static char parse_separator(const char *word, const struct argp_state *state)
{
    if (strcmp(word, "tab") == 0 || strcmp(word, "\\t") == 0)
        return '\t';
    if (strcmp(word, "space") == 0)
        return ' ';
    if (strlen(word) != 1)
        argp_error(state, "--separator takes one character, tab or space, not '%.200s'", word);
    return word[0];
}

static int64_t parse_line_count(const char *text, const struct argp_state *state)
{
    const double count = number_between(text, 0, 1e15);
    if (count == floor(count))
        return (int64_t)count;
    argp_error(state, "--skip-lines takes a whole number from 0 up, not '%.200s'", text);
    return 0;
}

/* A second list would otherwise replace the first in silence. */
static void set_list(const char *flag, const char *value, const struct argp_state *state,
                     const char **list)
{
    if (*list)
        argp_error(state, "give --%s once, with commas between the columns", flag);
    *list = value;
}

bool reading_flag_parse(int key, const char *value, const struct argp_state *state,
                        mbopt_read_options *options)
{
    switch (key) {
    case KEY_STORAGE:
        options->storage = parse_choice("storage", storage_words, value, state);
        break;
    case KEY_ELEMENT:
        options->element = parse_choice("element", element_words, value, state);
        break;
    case KEY_MAP:
        options->map = parse_choice("map", answer_words, value, state);
        break;
    case KEY_LABEL_COLUMN:
        options->label_column = value;
        break;
    case KEY_IGNORE_COLUMNS:
        set_list("ignore-columns", value, state, &options->ignore_columns);
        break;
    case KEY_TEXT_COLUMNS:
        set_list("text-columns", value, state, &options->text_columns);
        break;
    case KEY_SEPARATOR:
        options->separator = parse_separator(value, state);
        break;
    case KEY_DECIMAL:
        options->decimal = parse_decimal(value, state);
        break;
    case KEY_HEADER:
        options->header = parse_choice("header", answer_words, value, state);
        break;
    case KEY_SKIP_LINES:
        options->skip_lines = parse_line_count(value, state);
        break;
    case KEY_ENCODING:
        options->encoding = value;
        break;
    default:
        return false;
    }
    return true;
}

static void write_flag(FILE *out, const char *flag, const char *value)
{
    if (!value)
        return;
    fprintf(out, " --%s ", flag);
    write_shell_word(out, value);
}

void reading_flags_write(FILE *out, const mbopt_read_options *options)
{
    const char separator[] = {options->separator, '\0'}, decimal[] = {options->decimal, '\0'};
    write_flag(out, "label-column", options->label_column);
    write_flag(out, "ignore-columns", options->ignore_columns);
    write_flag(out, "text-columns", options->text_columns);
    write_flag(out, "separator", *separator ? separator : NULL);
    write_flag(out, "decimal", *decimal ? decimal : NULL);
    write_flag(out, "header", options->header ? answer_words[options->header] : NULL);
    if (options->skip_lines)
        fprintf(out, " --skip-lines %" PRId64, options->skip_lines);
    write_flag(out, "encoding", options->encoding);
    write_flag(out, "storage", options->storage ? storage_name(options->storage) : NULL);
    write_flag(out, "element", options->element ? element_name(options->element) : NULL);
    write_flag(out, "map", options->map ? answer_words[options->map] : NULL);
}
