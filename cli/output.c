#include "output.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "interrupt.h"
#include "report.h"

static int report_error(const char *path, int error)
{
    return error ? report_failure(EXIT_FAILURE, "cannot write %s: %s", path, strerror(error))
                 : EXIT_SUCCESS;
}

/* /dev/null can be shared without harm, and so can a terminal unless `terminal_counts`. */
static bool is_file(const char *path, const struct stat *file, bool terminal_counts)
{
    struct stat status;
    return path && stat(path, &status) == 0 && (terminal_counts || !S_ISCHR(status.st_mode)) &&
           status.st_dev == file->st_dev && status.st_ino == file->st_ino;
}

bool same_file(const char *path, const char *other)
{
    struct stat status;
    return other && stat(other, &status) == 0 && is_file(path, &status, false);
}

bool output_is_stdout(const char *path)
{
    struct stat status;
    return fstat(STDOUT_FILENO, &status) == 0 && is_file(path, &status, isatty(STDOUT_FILENO));
}

static int check_output(const command_arguments *arguments, const char *path,
                        mbopt_atomic_file *file)
{
    if (!path)
        return EXIT_SUCCESS;
    const char *resumed = path == arguments->output ? NULL : arguments->resume;
    const char *inputs[] = {resumed,
                            arguments->model,
                            arguments->data,
                            arguments->labels,
                            arguments->weights,
                            arguments->validation,
                            arguments->validation_labels,
                            arguments->like};
    for (size_t i = 0; i < sizeof inputs / sizeof *inputs; i++)
        if (same_file(path, inputs[i] && strcmp(inputs[i], "-") == 0 ? "/dev/stdin" : inputs[i]))
            return report_failure(EXIT_USAGE, "writing %s would overwrite the input %s", path,
                                  inputs[i]);
    if (arguments->json && output_is_stdout(path))
        return report_failure(EXIT_USAGE, "%s is standard output, which --json needs for itself",
                              path);
    return report_error(path, mbopt_atomic_probe(file, path));
}

static int check_pair(const command_arguments *arguments, const char *path, const char *other)
{
    mbopt_atomic_file file = {0}, other_file = {0};
    int status = check_output(arguments, path, &file);
    if (status == EXIT_SUCCESS)
        status = check_output(arguments, other, &other_file);
    if (status != EXIT_SUCCESS || !path || !other)
        return status;
    /* Files that do not exist yet have no inode to compare. */
    if (same_file(path, other) || (!file.direct && strcmp(file.target, other_file.target) == 0))
        return report_failure(EXIT_USAGE, "the outputs %s and %s are the same file", path, other);
    return EXIT_SUCCESS;
}

int outputs_check(const command_arguments *arguments)
{
    return check_pair(arguments, arguments->output, arguments->history);
}

int outputs_check_paths(const command_arguments *arguments, const char *const *paths, int count)
{
    int status = EXIT_SUCCESS;
    for (int i = 0; i < count; i++)
        for (int j = i + 1; j < count && status == EXIT_SUCCESS; j++)
            status = check_pair(arguments, paths[i], paths[j]);
    return status;
}

int output_open(output_file *output, const char *path)
{
    output->path = path;
    interrupt_set_temporary(output->file.temporary);
    return report_error(path, mbopt_atomic_open(&output->file, path));
}

int output_flush(output_file *output)
{
    FILE *stream = output->file.stream;
    return report_error(output->path, fflush(stream) != 0 || ferror(stream) ? errno : 0);
}

int output_publish(output_file *output)
{
    return report_error(output->path, mbopt_atomic_publish(&output->file));
}

int output_close(output_file *output, int status)
{
    if (output->file.stream && status == EXIT_SUCCESS)
        status = report_error(output->path, mbopt_atomic_commit(&output->file));
    mbopt_atomic_discard(&output->file);
    interrupt_set_temporary(NULL);
    return status;
}
