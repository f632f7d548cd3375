/* What the commands that train have in common. */
#pragma once

#include "arguments.h"

typedef struct {
    mbopt_data *rows;
    mbopt_data *validation; /* NULL if none was asked for */
    bool is_share;          /* each rank reads only its share of the rows */
    double read_seconds;
    const mbopt_model *model; /* set it before reading, for the files of a resumed run */
} training_data;

/* Checks the flags for validation, then reads the files. Returns the exit status. Free the data
 * even after a failure. */
int training_read(const command_arguments *arguments, training_data *data);
void training_data_free(training_data *data);

/* For on_progress: draws the bar, and returns false once a signal has asked for a stop. */
bool training_progress(const command_arguments *arguments, const mbopt_progress *progress);

/* Reports the pending signal, and what became of the work. Returns the exit status. */
int training_stopped(const char *outcome);
