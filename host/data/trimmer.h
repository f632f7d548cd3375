/* Keeps the pages of large mapped files from piling up in the process's resident size, where a
 * batch scheduler would count them. They stay in the system's cache, so a second look is cheap. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>

#include "data/data.h"

enum { MBOPT_MOST_TRIMMED = 8 }; /* the three arrays of training and validation rows, and a copy */

/* Start from {0}. It has a thread once it watches something. */
typedef struct mbopt_trimmer {
    mbopt_mapping mappings[MBOPT_MOST_TRIMMED];
    _Atomic int count;
    bool runs;
    pthread_t thread;
    sem_t stop;
} mbopt_trimmer;

/* These pages must lie in a file, and outlast the trimmer. Any others would lose their contents. */
void mbopt_trimmer_watch(mbopt_trimmer *trimmer, const void *start, size_t bytes);

/* Does nothing unless there is `data`, and its rows outgrow the memory. */
void mbopt_trimmer_watch_rows(mbopt_trimmer *trimmer, const mbopt_data *data);

void mbopt_trimmer_stop(mbopt_trimmer *trimmer);
