/* Options that a sweep recommends, as a `mbopt train` command, on one line, to paste into a shell.
 */
#pragma once

#include "arguments.h"

/* NULL if `options` is, or memory ran out. The caller frees it. */
char *ready_command(const command_arguments *arguments, const mbopt_options *options);
