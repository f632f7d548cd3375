#include "history.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "progress.h"
#include "report.h"
#include "validation.h"

enum { LINE_BYTES = 256 };

/* The field of a row that follows so many commas. */
static const char *field(const char *line, int index)
{
    for (; index > 0 && strchr(line, ','); index--)
        line = strchr(line, ',') + 1;
    return line;
}

/* Later rows will be made again, and a kill may have cut the last one short. */
static int keep_rows(history_file *history, FILE *earlier, const char *header, int64_t steps)
{
    enum { STEP = 1, SECONDS = 3 };
    const char *path = history->output.path;
    char line[LINE_BYTES];
    if (fgets(line, sizeof line, earlier) && strcmp(line, header) != 0)
        return report_failure(EXIT_USAGE, "cannot add to %s: its first line is not '%.*s'", path,
                              (int)strlen(header) - 1, header);
    while (fgets(line, sizeof line, earlier) && strchr(line, '\n') &&
           strtoll(field(line, STEP), NULL, 10) <= steps) {
        fputs(line, history->output.file.stream);
        history->earlier_seconds = strtod(field(line, SECONDS), NULL);
    }
    return ferror(earlier)
               ? report_failure(EXIT_FAILURE, "cannot read %s: %s", path, strerror(errno))
               : EXIT_SUCCESS;
}

static int take_over(history_file *history, const char *header, int64_t steps)
{
    const char *path = history->output.path;
    FILE *earlier = fopen(path, "re");
    if (!earlier)
        return errno == ENOENT
                   ? EXIT_SUCCESS
                   : report_failure(EXIT_FAILURE, "cannot read %s: %s", path, strerror(errno));
    const int status = keep_rows(history, earlier, header, steps);
    fclose(earlier);
    return status;
}

int history_open(history_file *history, const command_arguments *arguments, bool validates,
                 int64_t resumed_steps)
{
    history->loss = arguments->options.loss;
    history->validates = validates;
    int status = output_open(&history->output, arguments->history);
    if (status != EXIT_SUCCESS)
        return status;
    char header[LINE_BYTES];
    snprintf(header, sizeof header, "epoch,step,objective,seconds%s%s\n",
             validates ? ",validation_loss," : "",
             validates ? validation_score_key(history->loss) : "");
    fputs(header, history->output.file.stream);
    if (resumed_steps >= 0 && !history->output.file.direct)
        status = take_over(history, header, resumed_steps);
    return status == EXIT_SUCCESS ? output_flush(&history->output) : status;
}

int history_add(history_file *history, const mbopt_progress *progress)
{
    FILE *stream = history->output.file.stream;
    if (history->output.file.direct) /* it may be the terminal */
        progress_clear();
    fprintf(stream, "%.10g,%" PRId64 ",%.15g,%.6f", progress->epochs, progress->steps,
            progress->objective, history->earlier_seconds + progress->seconds);
    if (history->validates)
        fprintf(stream, ",%.15g,%.15g", progress->validation.loss,
                validation_score(history->loss, progress->validation));
    fputc('\n', stream);
    return output_flush(&history->output);
}
