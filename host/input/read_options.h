/* The defaults and checks of mbopt_read_options. */
#pragma once

#include "mbopt.h"

/* Copies and checks a caller's options, which may be NULL. */
mbopt_status mbopt_read_options_import(const mbopt_read_options *given,
                                       mbopt_read_options *options);

/* The name of an option that is set and applies only to CSV, or NULL. */
const char *mbopt_read_options_table_flag(const mbopt_read_options *options);
