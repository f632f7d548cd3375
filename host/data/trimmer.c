#include "data/trimmer.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "core/memory.h"

/* The third figure in statm. */
static int64_t resident_file_bytes(void)
{
    char line[128] = "", *next = line;
    FILE *file = fopen("/proc/self/statm", "re");
    int64_t pages = 0;
    const bool has_line = file && fgets(line, sizeof line, file);
    for (int i = 0; has_line && i < 3; i++)
        pages = strtoll(next, &next, 10);
    if (file)
        fclose(file);
    return pages * sysconf(_SC_PAGESIZE);
}

static bool stops_within(mbopt_trimmer *trimmer, int64_t nanoseconds)
{
    enum { SECOND = 1000000000 };
    struct timespec end;
    clock_gettime(CLOCK_MONOTONIC, &end);
    nanoseconds += end.tv_nsec;
    end = (struct timespec){end.tv_sec + nanoseconds / SECOND, nanoseconds % SECOND};
    return sem_clockwait(&trimmer->stop, CLOCK_MONOTONIC, &end) == 0;
}

/* It goes by the size and not by any pass's place, so that it serves whatever reads the rows. */
static void *trim(void *context)
{
    enum { FASTEST_BYTES_PER_NANOSECOND = 100, SHORTEST_PAUSE = 1000000 };
    mbopt_trimmer *trimmer = context;
    const int64_t allowed = mbopt_memory_limit() / 2;
    const int64_t pause = mbopt_max(allowed / FASTEST_BYTES_PER_NANOSECOND, SHORTEST_PAUSE);
    int64_t others = 0; /* libraries, and the caller's own files */
    while (!stops_within(trimmer, pause)) {
        if (resident_file_bytes() - others < allowed)
            continue;
        for (int i = 0; i < trimmer->count; i++)
            mbopt_mapping_release(&trimmer->mappings[i]);
        others = resident_file_bytes();
    }
    return NULL;
}

/* Without a thread, the pages wait until the system needs them. */
void mbopt_trimmer_watch(mbopt_trimmer *trimmer, const void *start, size_t bytes)
{
    if (!start)
        return;
    trimmer->mappings[trimmer->count] = (mbopt_mapping){start, bytes};
    if (trimmer->count++ == 0)
        trimmer->runs = sem_init(&trimmer->stop, 0, 0) == 0 &&
                        pthread_create(&trimmer->thread, NULL, trim, trimmer) == 0;
}

void mbopt_trimmer_watch_rows(mbopt_trimmer *trimmer, const mbopt_data *data)
{
    if (!data || !mbopt_rows_outgrow_memory(&data->rows))
        return;
    mbopt_trimmer_watch(trimmer, data->mapped.start, data->mapped.bytes);
    const mbopt_block scratch[] = {data->owned.starts, data->owned.columns, data->owned.values};
    for (int i = 0; !data->mapped.start && i < 3; i++) /* as a hold-out leaves them */
        mbopt_trimmer_watch(trimmer, scratch[i].start, scratch[i].bytes);
}

void mbopt_trimmer_stop(mbopt_trimmer *trimmer)
{
    if (!trimmer->runs)
        return;
    sem_post(&trimmer->stop);
    pthread_join(trimmer->thread, NULL);
    sem_destroy(&trimmer->stop);
}
