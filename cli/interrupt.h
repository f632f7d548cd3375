/* SIGINT, SIGTERM and SIGHUP. At first, one ends the program at once with status 128 + n.
 * SIGBUS, from a mapped file, ends it with a message. */
#pragma once

void interrupt_install(void);

/* From now on a signal is only noted, for work that looks at interrupt_pending() often. Another
 * signal, a second or two later, still ends the program. */
void interrupt_defer(void);

/* From now on no signal ends the program: its files are being put in place. */
void interrupt_hold(void);

/* The signal that was noted, or 0. */
int interrupt_pending(void);

/* A file to remove if a signal ends the program; NULL for none. The text is not copied. */
void interrupt_set_temporary(const char *path);

/* Called after that file is removed. It may use only what is safe in a signal handler. */
void interrupt_set_cleanup(void (*function)(void));
