#include "progress.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define ERASE_TO_END "\033[K"

enum { MIN_BAR = 8, MAX_BAR = 30, TEXT_BYTES = 160, USUAL_COLUMNS = 80 };

/* Also the wait before the first draw, so that a short run shows no flicker. */
static const double redraw_seconds = 0.1;

static bool visible;
static double drawn_at, latest_objective = NAN;

/* Asked at every draw, since the window may be resized. 0 where no bar belongs. */
static int terminal_columns(void)
{
    const char *kind = getenv("TERM");
    struct winsize window;
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0 || (kind && strcmp(kind, "dumb") == 0))
        return 0;
    return window.ws_col ? window.ws_col : USUAL_COLUMNS;
}

static bool has_end(const mbopt_progress *progress)
{
    return progress->planned_steps != MBOPT_AUTO;
}

static double fraction_done(const mbopt_progress *progress)
{
    if (progress->runs)
        return fmin(1, (double)progress->finished_runs / (double)progress->runs);
    return fmin(1, (double)progress->steps / fmax(1, (double)progress->planned_steps));
}

/* Figures in falling order of interest, with two spaces before each. */
static void describe(const mbopt_progress *progress, double done, char text[TEXT_BYTES])
{
    if (progress->runs) {
        snprintf(text, TEXT_BYTES, "%" PRId64 " of %" PRId64 " runs  %.1f s",
                 progress->finished_runs, progress->runs, progress->seconds);
        return;
    }
    char objective[32] = "";
    if (!isnan(latest_objective))
        snprintf(objective, sizeof objective, "  objective %#.6g", latest_objective);
    char share[16] = "";
    if (has_end(progress))
        snprintf(share, sizeof share, "%d%%  ", (int)(100 * done));
    snprintf(text, TEXT_BYTES, "%sepoch %.1f%s  %.1f s  step %" PRId64, share, progress->epochs,
             objective, progress->seconds, progress->steps);
}

/* Drops whole figures from the end until the text fits, but never the first. */
static void shorten(char *text, int room)
{
    for (int length = (int)strlen(text), at = length - 2; at > 0 && length > room; at--) {
        if (text[at] == ' ' && text[at + 1] == ' ') {
            text[at] = '\0';
            length = at;
        }
    }
}

void progress_draw(const mbopt_progress *progress)
{
    if (!isnan(progress->objective))
        latest_objective = progress->objective;
    if (progress->seconds < drawn_at + redraw_seconds)
        return;
    drawn_at = progress->seconds;
    const int room = terminal_columns() - 1; /* some terminals wrap on reaching the last column */
    if (room <= 0)
        return;

    const double done = fraction_done(progress);
    const int width = (int)fmin(MAX_BAR, fmax(MIN_BAR, room / 4.0));
    char bar[MAX_BAR], text[TEXT_BYTES], line[MAX_BAR + TEXT_BYTES + sizeof "[] "];
    memset(bar, '.', width);
    memset(bar, '#', (size_t)(done * width));
    describe(progress, done, text);
    snprintf(line, sizeof line, "[%.*s] %s", width, bar, text);
    shorten(line, room);
    if (!has_end(progress))
        shorten(text, room);
    fprintf(stderr, "\r%.*s" ERASE_TO_END, room,
            (int)strlen(line) > room || !has_end(progress) ? text : line);
    visible = true;
}

void progress_clear(void)
{
    if (visible)
        fputs("\r" ERASE_TO_END, stderr);
    visible = false;
}
