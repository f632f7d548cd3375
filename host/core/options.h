/* The library's own view of the options table. */
#pragma once

#include "mbopt.h"

/* Copies a caller's options, which may be NULL or come from an older header, and checks them. */
mbopt_status mbopt_options_import(const mbopt_options *given, mbopt_options *options);

/* Only the copying. */
mbopt_status mbopt_options_widen(const mbopt_options *given, mbopt_options *options);

/* The word for `value` in an option that has choices: ("optimizer", 1) gives "sgd". */
const char *mbopt_option_choice(const char *name, int value);

/* Either of a pair of options asks for these. */
static inline bool mbopt_stops_early(const mbopt_options *options)
{
    return options->early_stopping || options->patience != MBOPT_AUTO;
}

static inline bool mbopt_averages(const mbopt_options *options)
{
    return options->average || options->average_from != MBOPT_AUTO;
}

/* From a caller's options, however unsound the rest of them are. */
static inline mbopt_ranks *mbopt_options_ranks(const mbopt_options *given)
{
    return given && given->size > offsetof(mbopt_options, ranks) ? given->ranks : NULL;
}

/* Drops the callbacks and what the caller lent, for options that outlive the call. */
static inline void mbopt_options_detach(mbopt_options *options)
{
    options->on_progress = NULL;
    options->on_remark = NULL;
    options->on_checkpoint = NULL;
    options->context = NULL;
    options->validation = NULL;
    options->ranks = NULL;
    options->initial_weights = options->initial_intercept = NULL;
}
