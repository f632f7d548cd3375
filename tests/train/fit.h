/* Shorthand for tests that go through the public interface. */
#pragma once

#include "train/reference.h"

/* Applies flags written as "optimizer=sgd lr=0.1 drop-last". */
mbopt_status set_flags(mbopt_options *options, const char *flags);

/* The defaults on the CPU, then `flags`. */
mbopt_options options_from(const char *flags);

/* The back end that a command line's flags name. Exits as skipped if this machine lacks it. */
mbopt_options backend_from(int argc, char **argv);

mbopt_data *wrap(const table *data);

mbopt_status try_fit(const table *data, const mbopt_options *options, mbopt_model **model);

/* Ends the test if training fails. */
mbopt_model *fit(const table *data, const char *flags);

bool same_weights(const mbopt_model *a, const mbopt_model *b);
