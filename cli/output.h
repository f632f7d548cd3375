/* The files that a command writes. Functions that return an exit status report their failures. */
#pragma once

#include "arguments.h"
#include "atomic_file.h"

/* Before any work: each output can be written, and is neither an input nor the other output.
 * Only -o may be the model that is resumed. */
int outputs_check(const command_arguments *arguments);

/* The same for two or more outputs that no flag names. */
int outputs_check_paths(const command_arguments *arguments, const char *const *paths, int count);

/* Under any names. Either may be NULL. */
bool same_file(const char *path, const char *other);

/* Whether `path`, which may be NULL, is the file or pipe behind standard output. */
bool output_is_stdout(const char *path);

/* Start from zero. Before interrupt_hold(), only one may be open at a time. */
typedef struct {
    mbopt_atomic_file file;
    const char *path;
} output_file;

int output_open(output_file *output, const char *path);

/* Finds out whether every write so far has succeeded. */
int output_flush(output_file *output);

/* Puts the file in place as it is so far. It stays open, unless that fails. */
int output_publish(output_file *output);

/* Puts an open file in place if `status` is success, and else leaves the earlier file as it was.
 * Returns the status after that. */
int output_close(output_file *output, int status);
