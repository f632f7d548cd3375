/* What train writes to -o: the run so far, now and then, and at last its model. A finished model
 * that was there is set aside until this run has finished too. */
#pragma once

#include <limits.h>

#include "arguments.h"

typedef struct {
    const char *path;
    bool is_periodic;

    char target[PATH_MAX];  /* empty unless `path` is, or will be, a file that can be replaced */
    char earlier[PATH_MAX]; /* where the finished model was set aside, or empty */
    bool is_resumed;        /* the run goes on from this very file */
    bool existed, has_checkpoint, has_failed;
} checkpoint_file;

/* Reads --checkpoint-every into the options. Returns the exit status. */
int checkpoints_open(command_arguments *arguments, checkpoint_file *file);

/* On the way. A failure is reported, but a run is worth more than its checkpoint, and goes on. */
void checkpoints_offer(checkpoint_file *file, const mbopt_model *checkpoint);

/* At the end, finished or not. Returns the exit status. */
int checkpoints_save(checkpoint_file *file, const mbopt_model *model);

/* After a run that ended with that status. One that diverged takes back its checkpoints. */
void checkpoints_close(checkpoint_file *file, int status);

/* mbopt_model_load(), with a remark if the model is only a checkpoint. */
mbopt_status checkpoints_load_for_use(const char *path, mbopt_model **model);
