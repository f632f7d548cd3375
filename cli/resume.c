#include "resume.h"

#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "job.h"
#include "report.h"

/* A new length replaces the old, whichever of --epochs and --steps gave that. */
static mbopt_status lay_over(command_arguments *arguments, const mbopt_model *model)
{
    const mbopt_options typed = arguments->options;
    mbopt_options *options = &arguments->options;
    mbopt_status status = mbopt_model_options(model, options);
    if ((arguments_typed(arguments, "epochs") && typed.epochs != options->epochs) ||
        (arguments_typed(arguments, "steps") && typed.steps != options->steps)) {
        options->epochs = MBOPT_AUTO;
        options->steps = MBOPT_AUTO;
    }
    for (size_t i = 0; status == MBOPT_OK && mbopt_option_at(i); i++) {
        const mbopt_option_info *option = mbopt_option_at(i);
        if (arguments->typed[i])
            status = mbopt_options_set(options, option->name,
                                       option->argument ? arguments->typed[i] : NULL);
    }
    return status;
}

/* The library would only see that the rows differ, and not why. */
static int take_over_hold_out(command_arguments *arguments, resumed_run *resumed)
{
    const mbopt_run_info *info = &resumed->info;
    const char *fraction = arguments->validation_fraction, *seed = arguments->validation_seed;
    if (info->validation_fraction == 0.0)
        return fraction ? report_failure(EXIT_USAGE,
                                         "the run began without --validation-fraction, and must go "
                                         "on with all its rows; try --validation FILE")
                        : EXIT_SUCCESS;
    *double_text(info->validation_fraction, resumed->fraction) = '\0';
    snprintf(resumed->seed, sizeof resumed->seed, "%" PRIu64, info->validation_seed);
    arguments->validation_fraction = resumed->fraction;
    arguments->validation_seed = resumed->seed;
    if (arguments->validation ||
        (fraction && number_between(fraction, 0, 1) != info->validation_fraction) ||
        (seed && number_between(seed, 0, DBL_MAX) != (double)info->validation_seed))
        return report_failure(EXIT_USAGE,
                              "the run began with --validation-fraction %s --validation-seed %s, "
                              "and must go on with those rows",
                              resumed->fraction, resumed->seed);
    return EXIT_SUCCESS;
}

int resumed_open(command_arguments *arguments, resumed_run *resumed)
{
    resumed->info.size = sizeof resumed->info;
    mbopt_status status = mbopt_model_load(arguments->resume, &resumed->model);
    if (status == MBOPT_OK)
        status = mbopt_model_describe_run(resumed->model, &resumed->info);
    if (status == MBOPT_OK)
        status = lay_over(arguments, resumed->model);
    const int outcome = job_report(status);
    if (outcome != EXIT_SUCCESS)
        return outcome;
    report_remark("resuming %s run from step %" PRId64 " (epoch %.4g)",
                  resumed->info.finished ? "a finished" : "the", resumed->info.steps,
                  resumed->info.epochs);
    if (arguments->reading.storage == MBOPT_STORAGE_AUTO)
        arguments->reading.storage = resumed->info.storage;
    if (arguments->reading.element == MBOPT_ELEMENT_AUTO)
        arguments->reading.element = resumed->info.element;
    return take_over_hold_out(arguments, resumed);
}
