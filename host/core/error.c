#include "core/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MESSAGE_BYTES = 2048 };

static _Thread_local char last_error[MESSAGE_BYTES];

const char *mbopt_last_error(void)
{
    return last_error;
}

void mbopt_set_error(const char *format, ...)
{
    char message[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    strcpy(last_error, message);
}

mbopt_status mbopt_file_status(int error)
{
    if (!error)
        return MBOPT_OK;
    return mbopt_fail(error == ENOMEM ? MBOPT_ERR_MEMORY : MBOPT_ERR_FILE, "%s", strerror(error));
}

MBOPT_PRINTF(3, 0)
static void tell(void (*listener)(const char *, void *), void *context, const char *format,
                 va_list arguments)
{
    if (!listener)
        return;
    char text[MESSAGE_BYTES];
    vsnprintf(text, sizeof text, format, arguments);
    listener(text, context);
}

void mbopt_remark(const mbopt_options *options, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tell(options->on_remark, options->context, format, arguments);
    va_end(arguments);
}

void mbopt_read_remark(const mbopt_read_options *options, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tell(options->on_remark, options->context, format, arguments);
    va_end(arguments);
}
