#include "interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "report.h"

/* timeout(1) signals its child and then the child's group, which is one request and not two. */
enum { ECHO_SECONDS = 1 };

/* Atomic, because the handler may run on any of the library's threads. */
static _Atomic enum { END_AT_ONCE, DEFER, HOLD } mode;
static _Atomic int pending;
static const char *_Atomic temporary;
static void (*_Atomic cleanup)(void);
static _Atomic time_t noted_at;

static _Noreturn void end_with(int exit_status)
{
    const char *path = temporary;
    if (path)
        unlink(path);
    if (cleanup)
        cleanup();
    _exit(exit_status);
}

static void on_signal(int number)
{
    if (!pending)
        noted_at = time(NULL);
    if (mode == HOLD || (mode == DEFER && time(NULL) <= noted_at + ECHO_SECONDS)) {
        pending = number;
        return;
    }
    end_with(EXIT_SIGNAL + number);
}

/* Several threads may meet the fault at once, and one speaks. */
static void on_lost_page(int number)
{
    static const char message[] =
        "mbopt: a mapped file has become shorter while in use, or its disk has failed\n";
    static atomic_flag has_spoken = ATOMIC_FLAG_INIT;
    (void)number;
    while (atomic_flag_test_and_set(&has_spoken))
        pause();
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    end_with(EXIT_FAILURE);
}

void interrupt_install(void)
{
    /* Without SA_RESTART, so that a signal also ends a write to a pipe that nobody reads. */
    const struct sigaction action = {.sa_handler = on_signal};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN) /* as nohup leaves it */
        sigaction(SIGHUP, &action, NULL);
    signal(SIGBUS, on_lost_page);
    /* These become failed writes, which are reported and cleaned up after. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

void interrupt_defer(void)
{
    mode = DEFER;
}

void interrupt_hold(void)
{
    mode = HOLD;
}

int interrupt_pending(void)
{
    return pending;
}

void interrupt_set_temporary(const char *path)
{
    temporary = path;
}

void interrupt_set_cleanup(void (*function)(void))
{
    cleanup = function;
}
