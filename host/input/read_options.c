#include "input/read_options.h"

#include <inttypes.h>
#include <string.h>

#include "core/error.h"
#include "core/sized.h"

void mbopt_read_options_init(mbopt_read_options *options, size_t size)
{
    const mbopt_read_options defaults = {.threads = MBOPT_AUTO, .shares = 1};
    mbopt_sized_init(options, size, &defaults, sizeof defaults);
}

static mbopt_status check_table_options(const mbopt_read_options *options)
{
    if (options->separator && !strchr("\t !#&*,/:;=@\\^_|~\x01\x1f", options->separator))
        return mbopt_fail(MBOPT_ERR_USAGE, "--separator takes a tab, a space, or a punctuation "
                                           "mark that is no quote and no part of a number");
    if (options->decimal && options->decimal != '.' && options->decimal != ',')
        return mbopt_fail(MBOPT_ERR_USAGE, "the decimal mark is a point or a comma");
    if ((unsigned)options->header > MBOPT_HEADER_NO)
        return mbopt_fail(MBOPT_ERR_USAGE, "header is %d, which is not auto, yes or no",
                          (int)options->header);
    if (options->skip_lines < 0)
        return mbopt_fail(MBOPT_ERR_USAGE, "skip_lines is %" PRId64 "; it must be at least 0",
                          options->skip_lines);
    if (options->label_column && options->labels_path && !options->like)
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "--labels and --label-column both give the labels; use only one");
    return MBOPT_OK;
}

mbopt_status mbopt_read_options_import(const mbopt_read_options *given, mbopt_read_options *options)
{
    *options = MBOPT_READ_OPTIONS_INIT;
    const mbopt_status status = mbopt_sized_import(given, options, "MBOPT_READ_OPTIONS_INIT");
    if (status != MBOPT_OK)
        return status;
    if (options->model && options->like)
        return mbopt_fail(MBOPT_ERR_USAGE, "model and like both fix the features; set only one");
    if ((unsigned)options->storage > MBOPT_STORAGE_SPARSE)
        return mbopt_fail(MBOPT_ERR_USAGE, "storage is %d, which is not auto, dense or sparse",
                          (int)options->storage);
    if ((unsigned)options->element > MBOPT_ELEMENT_UINT8)
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "element is %d, which is not auto, float32, bf16 or uint8",
                          (int)options->element);
    if ((unsigned)options->map > MBOPT_MAP_NO)
        return mbopt_fail(MBOPT_ERR_USAGE, "map is %d, which is not auto, yes or no",
                          (int)options->map);
    if (options->share < 0 || options->share >= options->shares)
        return mbopt_fail(MBOPT_ERR_USAGE, "there is no share %d of %d; they count from 0",
                          options->share, options->shares);
    if (options->threads < 1 && options->threads != MBOPT_AUTO)
        return mbopt_fail(MBOPT_ERR_USAGE, "threads is %d; it must be at least 1, or MBOPT_AUTO",
                          options->threads);
    return check_table_options(options);
}

const char *mbopt_read_options_table_flag(const mbopt_read_options *options)
{
    const struct {
        bool is_set;
        const char *name;
    } flags[] = {{options->label_column != NULL, "label-column"},
                 {options->ignore_columns != NULL, "ignore-columns"},
                 {options->text_columns != NULL, "text-columns"},
                 {options->decimal == ',', "decimal"},
                 {options->header == MBOPT_HEADER_YES, "header"},
                 {options->skip_lines > 0, "skip-lines"}};
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++)
        if (flags[i].is_set)
            return flags[i].name;
    return NULL;
}
