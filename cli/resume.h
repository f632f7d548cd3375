/* train --resume: what the command line leaves out comes from the model. */
#pragma once

#include "arguments.h"
#include "float_text.h"

typedef struct {
    mbopt_model *model;
    mbopt_run_info info;
    char fraction[DOUBLE_TEXT_BYTES], seed[DOUBLE_TEXT_BYTES]; /* the arguments may point here */
} resumed_run;

/* Loads the model, and completes the arguments. Returns the exit status. Free the model even after
 * a failure. */
int resumed_open(command_arguments *arguments, resumed_run *resumed);
