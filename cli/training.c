#include "training.h"

#include <float.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <time.h>

#include "interrupt.h"
#include "job.h"
#include "progress.h"
#include "report.h"

/* Why the flags for validation do not go together, or NULL. */
static const char *find_clash(const command_arguments *arguments)
{
    const mbopt_options *options = &arguments->options;
    const char *inputs[] = {arguments->data, arguments->labels, arguments->weights,
                            arguments->validation, arguments->validation_labels};
    int piped = 0;
    for (size_t i = 0; i < sizeof inputs / sizeof *inputs; i++)
        piped += inputs[i] && strcmp(inputs[i], "-") == 0;
    if (arguments->validation && piped > 1)
        return "only one file can come from standard input";
    if (arguments->validation && arguments->validation_fraction)
        return "--validation and --validation-fraction are two ways to get the same rows; give "
               "only one";
    if (arguments->validation_labels && !arguments->validation)
        return "--validation-labels needs --validation FILE, for the rows";
    if (arguments->validation_seed && !arguments->validation_fraction)
        return "--validation-seed picks the rows of --validation-fraction X; add that";
    if ((options->early_stopping || options->patience != MBOPT_AUTO) && !arguments->validation &&
        !arguments->validation_fraction)
        return "early stopping needs rows to watch; add --validation FILE or "
               "--validation-fraction 0.1";
    return NULL;
}

static mbopt_status read_files(const command_arguments *arguments, double fraction, uint64_t seed,
                               training_data *data)
{
    mbopt_read_options reading = arguments_reading(arguments, data->model);
    mbopt_options options = arguments->options;
    options.ranks = data->is_share ? job_ranks() : NULL;
    reading.share = mbopt_ranks_self(options.ranks);
    reading.shares = mbopt_ranks_count(options.ranks);
    reading.weights_path = arguments->weights;
    const mbopt_status status = mbopt_ranks_agree(
        options.ranks, mbopt_data_read_with(arguments->data, &reading, &data->rows));
    if (status == MBOPT_OK && arguments->validation) {
        reading.labels_path = arguments->validation_labels;
        reading.weights_path = NULL;
        reading.model = NULL;
        reading.like = data->rows;
        return mbopt_data_read_with(arguments->validation, &reading, &data->validation);
    }
    if (status == MBOPT_OK && arguments->validation_fraction)
        return mbopt_data_hold_out(data->rows, &options, fraction, seed, &data->validation);
    return status;
}

int training_read(const command_arguments *arguments, training_data *data)
{
    const char *share = arguments->validation_fraction, *seed_text = arguments->validation_seed;
    const double fraction = share ? number_between(share, DBL_MIN, nextafter(1, 0)) : 0;
    const double seed = seed_text ? number_between(seed_text, 0, 1e15) : 0;
    if (isnan(fraction))
        return refuse_value("validation-fraction", "a number above 0 and below 1", share);
    if (seed != floor(seed))
        return refuse_value("validation-seed", "a whole number from 0 to 1e15", seed_text);
    const char *clash = find_clash(arguments);
    if (clash)
        return report_failure(EXIT_USAGE, "%s", clash);

    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    const mbopt_status status = read_files(arguments, fraction, (uint64_t)seed, data);
    clock_gettime(CLOCK_MONOTONIC, &end);
    data->read_seconds =
        (double)(end.tv_sec - start.tv_sec) + 1e-9 * (double)(end.tv_nsec - start.tv_nsec);
    return job_report(status);
}

void training_data_free(training_data *data)
{
    mbopt_data_free(data->rows);
    mbopt_data_free(data->validation);
}

bool training_progress(const command_arguments *arguments, const mbopt_progress *progress)
{
    interrupt_defer(); /* not sooner: nothing would look at the signal while the data is prepared */
    if (!arguments->quiet)
        progress_draw(progress);
    return !interrupt_pending();
}

int training_stopped(const char *outcome)
{
    const int signal = interrupt_pending();
    if (!signal)
        return report_failure(EXIT_SIGNAL + SIGTERM, "stopped by a signal to another rank; %s",
                              outcome);
    return report_failure(EXIT_SIGNAL + signal, "stopped by signal %d (%s); %s", signal,
                          strsignal(signal), outcome);
}
