#include "report.h"

#include <ctype.h>
#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "progress.h"

enum { MESSAGE_BYTES = 8192 };

static bool remarks_silenced, is_mute;

void report_set_quiet(bool quiet)
{
    remarks_silenced = quiet;
}

void report_set_mute(bool mute)
{
    is_mute = mute;
}

/* Messages quote names from files, whose control codes must not reach the terminal. */
static void print_message(const char *format, va_list arguments)
{
    if (is_mute)
        return;
    char text[MESSAGE_BYTES];
    vsnprintf(text, sizeof text, format, arguments);
    for (char *at = text; *at; at++)
        if (iscntrl((unsigned char)*at) && *at != '\n')
            *at = '?';
    progress_clear();
    fprintf(stderr, "mbopt: %s\n", text);
}

void report_remark(const char *format, ...)
{
    if (remarks_silenced)
        return;
    va_list arguments;
    va_start(arguments, format);
    print_message(format, arguments);
    va_end(arguments);
}

void report_library_remark(const char *text, void *context)
{
    (void)context;
    report_remark("%s", text);
}

int report_failure(int exit_status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_message(format, arguments);
    va_end(arguments);
    return exit_status;
}

int report_status(mbopt_status status)
{
    if (status == MBOPT_OK)
        return EXIT_SUCCESS;
    const int failure = status == MBOPT_ERR_USAGE      ? EXIT_USAGE
                        : status == MBOPT_ERR_DIVERGED ? EXIT_DIVERGED
                                                       : EXIT_FAILURE;
    return report_failure(failure, "%s", mbopt_last_error());
}

void flush_stdout(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return;
    /* A reader that has had enough, such as head, ends us as it ends other filters: in silence. */
    _exit(errno == EPIPE
              ? EXIT_SIGNAL + SIGPIPE
              : report_failure(EXIT_FAILURE, "cannot write standard output: %s", strerror(errno)));
}
