/* The flags that say how to read a file. arguments.h has their keys and help. */
#pragma once

#include <argp.h>

#include "mbopt.h"

/* Returns false if `key` is some other flag's. Exits on a bad value. */
bool reading_flag_parse(int key, const char *value, const struct argp_state *state,
                        mbopt_read_options *options);

/* Writes the flags that give these options, for a shell, each after a space. */
void reading_flags_write(FILE *out, const mbopt_read_options *options);

/* The words that --storage and --element take. */
const char *storage_name(mbopt_storage storage);
const char *element_name(mbopt_element_type element);
