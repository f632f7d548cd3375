/* An output file that appears whole or not at all.
 *
 * It needs only libc, and the program links it too, so that models, predictions and histories are
 * all written the same way. Each function returns 0 or an errno value. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct {
    FILE *stream;
    bool direct;              /* a device, pipe or open descriptor: written to, never replaced */
    char target[PATH_MAX];    /* absolute, with symbolic links followed */
    char temporary[PATH_MAX]; /* empty unless such a file exists */
} mbopt_atomic_file;

/* Fills in `target` and `direct`, and finds out whether the file could be written. */
int mbopt_atomic_probe(mbopt_atomic_file *file, const char *path);

/* On success, write to `stream`, then commit or discard. */
int mbopt_atomic_open(mbopt_atomic_file *file, const char *path);

/* Puts the file in place, with the permissions of the one it replaces. A failure discards it. */
int mbopt_atomic_commit(mbopt_atomic_file *file);

/* The same, but it stays open, and what is written from now on goes straight into it. */
int mbopt_atomic_publish(mbopt_atomic_file *file);

/* Does nothing to a file that is not open. */
void mbopt_atomic_discard(mbopt_atomic_file *file);
