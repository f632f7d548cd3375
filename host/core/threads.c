#include "core/threads.h"

#include <omp.h>
#include <pthread.h>

#include "mbopt.h"

/* OpenMP's threads do not survive a fork, and a child that asked for them would wait for ever. */
static bool is_forked_child;

static void note_fork(void)
{
    is_forked_child = true;
}

static void watch_for_forks(void)
{
    pthread_atfork(NULL, NULL, note_fork);
}

int mbopt_thread_limit(int wanted)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_forks);
    if (is_forked_child)
        return 1;
    return wanted == MBOPT_AUTO ? omp_get_max_threads() : wanted;
}
