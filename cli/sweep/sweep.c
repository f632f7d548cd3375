/* mbopt sweep */
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "interrupt.h"
#include "job.h"
#include "progress.h"
#include "report.h"
#include "sweep/flags.h"
#include "sweep/folder.h"
#include "sweep/summary_json.h"
#include "sweep/terminal.h"
#include "training.h"

static bool on_progress(const mbopt_progress *progress, void *arguments)
{
    return training_progress(arguments, progress);
}

static int publish(const sweep_findings *findings)
{
    const mbopt_sweep_result *result = findings->result;
    if (result->stopped && !result->runs)
        return training_stopped("no run had finished, so nothing was written");
    int status = folder_write(findings);
    if (status == EXIT_SUCCESS && findings->arguments->json)
        status = print_sweep_json(findings);
    else if (status == EXIT_SUCCESS && !findings->arguments->quiet)
        print_sweep_summary(findings);
    if (status != EXIT_SUCCESS || !(interrupt_pending() || result->stopped))
        return status;
    flush_stdout(); /* so that the message comes last */
    return training_stopped(phrase_of("the files hold the %s that finished, of %s",
                                      counted(result->runs, "run").text,
                                      with_commas(result->runs + result->unfinished_runs).text)
                                .text);
}

static int sweep(command_arguments *arguments, const mbopt_grid *grid, const training_data *data)
{
    mbopt_options options = arguments->options;
    options.on_progress = on_progress;
    options.on_remark = report_library_remark;
    options.context = arguments;
    options.validation = data->validation;
    mbopt_sweep_result *result;
    int status = job_report(mbopt_sweep(data->rows, &options, grid, &result));
    progress_clear();
    interrupt_hold();
    if (status == EXIT_SUCCESS && job_is_first())
        status = publish(&(sweep_findings){arguments, result, mbopt_data_rows(data->rows),
                                           mbopt_data_features(data->rows),
                                           data->validation ? mbopt_data_rows(data->validation) : 0,
                                           data->read_seconds + result->prepare_seconds});
    mbopt_sweep_free(result);
    return status;
}

static int prepare(command_arguments *arguments, mbopt_grid *grid)
{
    if (!arguments->output || !*arguments->output || strcmp(arguments->output, "-") == 0)
        return report_failure(EXIT_USAGE, "a sweep needs -o DIR, a folder for its files");
    const int status = grid_from_flags(arguments, grid);
    return status == EXIT_SUCCESS && job_is_first() ? folder_prepare(arguments) : status;
}

int run_sweep(int argc, char **argv)
{
    command_arguments arguments = arguments_parse(&sweep_syntax, argc, argv);
    mbopt_grid grid = MBOPT_GRID_INIT;
    training_data data = {0};
    int status = job_join(&arguments);
    if (status == EXIT_SUCCESS)
        status = job_agree(prepare(&arguments, &grid));
    if (status == EXIT_SUCCESS)
        status = training_read(&arguments, &data);
    if (status == EXIT_SUCCESS)
        status = sweep(&arguments, &grid, &data);
    folder_remove_if_empty();
    training_data_free(&data);
    grid_free(&grid);
    return status;
}
