/* The per-thread message behind each failure, and remarks for the caller. */
#pragma once

#include "mbopt.h"

#define MBOPT_PRINTF(text, first) __attribute__((format(printf, text, first)))

/* The arguments may include mbopt_last_error(), to put an earlier failure in context. */
MBOPT_PRINTF(1, 2) void mbopt_set_error(const char *format, ...);

/* Records the message and yields `status`. A macro, so that analysers see which status it is. */
#define mbopt_fail(status, ...) (mbopt_set_error(__VA_ARGS__), (status))

/* For the errno of a call on a file: MBOPT_OK for 0, or else a failure with its description. */
mbopt_status mbopt_file_status(int error);

MBOPT_PRINTF(2, 3) void mbopt_remark(const mbopt_options *options, const char *format, ...);
MBOPT_PRINTF(2, 3)
void mbopt_read_remark(const mbopt_read_options *options, const char *format, ...);
