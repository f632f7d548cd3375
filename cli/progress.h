/* A progress bar on one line of standard error, drawn only if that is a terminal. */
#pragma once

#include "mbopt.h"

void progress_draw(const mbopt_progress *progress);

/* Call before anything else is printed. The next draw brings the bar back. */
void progress_clear(void);
