/* Messages on standard error, and the exit statuses that go with them. */
#pragma once

#include "mbopt.h"

enum { EXIT_USAGE = 2, EXIT_DIVERGED = 3, EXIT_SIGNAL = 128 /* plus the signal's number */ };

/* Silences remarks, but not failures. */
void report_set_quiet(bool quiet);

/* Silences both, on a rank whose messages the first rank also has. */
void report_set_mute(bool mute);

__attribute__((format(printf, 1, 2))) void report_remark(const char *format, ...);

/* The same, as the library's on_remark. */
void report_library_remark(const char *text, void *context);

/* Returns `exit_status`. */
__attribute__((format(printf, 2, 3))) int report_failure(int exit_status, const char *format, ...);

/* The exit status for a library call. Prints the library's message if the call failed. */
int report_status(mbopt_status status);

/* Ends the program if anything written to standard output has been lost. */
void flush_stdout(void);
