/* The CSV that train --history writes. Functions return an exit status, and report their failures.
 */
#pragma once

#include "output.h"

typedef struct {
    output_file output;
    mbopt_loss loss;
    bool validates;
    double earlier_seconds; /* of the rows that a resumed run has kept */
} history_file;

/* Starts with the rows that the file already has, up to `resumed_steps`; -1 keeps none. */
int history_open(history_file *history, const command_arguments *arguments, bool validates,
                 int64_t resumed_steps);

int history_add(history_file *history, const mbopt_progress *progress);
