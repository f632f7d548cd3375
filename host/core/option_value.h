/* The value of one option: its default, its text as on the command line, and its range. */
#pragma once

#include "core/option_table.h"

enum { MBOPT_OPTION_TEXT_BYTES = 32 };

void mbopt_option_reset(const mbopt_option *option, mbopt_options *options);

/* Stores the value that `text` spells, whether or not it is in range. A switch takes NULL for on,
 * as well as "true" and "false". */
mbopt_status mbopt_option_parse(const mbopt_option *option, const char *text,
                                mbopt_options *options);

/* The text from which mbopt_option_parse() gives the same value, bit for bit. It is written into
 * `text`, unless the option is text itself. */
const char *mbopt_option_format(const mbopt_option *option, const mbopt_options *options,
                                char text[MBOPT_OPTION_TEXT_BYTES]);

mbopt_status mbopt_option_check_range(const mbopt_option *option, const mbopt_options *options);
