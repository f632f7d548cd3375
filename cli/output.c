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

static bool same_file(const char *path, const char *other)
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
    const char *inputs[] = {arguments->model, arguments->data, arguments->labels};
    for (size_t i = 0; i < sizeof inputs / sizeof *inputs; i++)
        if (same_file(path, inputs[i]))
            return report_failure(EXIT_USAGE, "writing %s would overwrite the input %s", path,
                                  inputs[i]);
    if (arguments->json && output_is_stdout(path))
        return report_failure(EXIT_USAGE, "%s is standard output, which --json needs for itself",
                              path);
    return report_error(path, mbopt_atomic_probe(file, path));
}

int outputs_check(const command_arguments *arguments)
{
    mbopt_atomic_file output = {0}, history = {0};
    int status = check_output(arguments, arguments->output, &output);
    if (status == EXIT_SUCCESS)
        status = check_output(arguments, arguments->history, &history);
    if (status != EXIT_SUCCESS || !arguments->output || !arguments->history)
        return status;
    /* Files that do not exist yet have no inode to compare. */
    if (same_file(arguments->output, arguments->history) ||
        (!output.direct && strcmp(output.target, history.target) == 0))
        return report_failure(EXIT_USAGE, "-o %s and --history %s are the same file",
                              arguments->output, arguments->history);
    return EXIT_SUCCESS;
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

int output_close(output_file *output, int status)
{
    if (output->file.stream && status == EXIT_SUCCESS)
        status = report_error(output->path, mbopt_atomic_commit(&output->file));
    mbopt_atomic_discard(&output->file);
    interrupt_set_temporary(NULL);
    return status;
}
