#include "checkpoints.h"

#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "output.h"
#include "report.h"

/* What a user must not miss, even under --quiet. */
#define warn(...) report_failure(EXIT_SUCCESS, __VA_ARGS__)

static bool parse_interval(const char *text, mbopt_options *options)
{
    static const struct {
        const char *word;
        mbopt_unit unit;
        double factor;
    } units[] = {{"s", MBOPT_UNIT_SECONDS, 1},     {"m", MBOPT_UNIT_SECONDS, 60},
                 {"h", MBOPT_UNIT_SECONDS, 3600},  {"epoch", MBOPT_UNIT_EPOCHS, 1},
                 {"epochs", MBOPT_UNIT_EPOCHS, 1}, {"step", MBOPT_UNIT_STEPS, 1},
                 {"steps", MBOPT_UNIT_STEPS, 1}};
    char *word;
    const double count = strtod(text, &word);
    for (size_t i = 0; count > 0 && count <= FLT_MAX && i < sizeof units / sizeof *units; i++)
        if (strcmp(word + (*word == ' '), units[i].word) == 0) {
            options->checkpoint_every = count * units[i].factor;
            options->checkpoint_unit = units[i].unit;
            return true;
        }
    return false;
}

int checkpoints_open(command_arguments *arguments, checkpoint_file *file)
{
    const char *every = arguments->checkpoint_every, *path = arguments->output;
    const bool never = every && strcmp(every, "never") == 0;
    if (every && !never && !parse_interval(every, &arguments->options))
        return refuse_value("checkpoint-every",
                            "a number and its unit, as in 30s, 10m, 2h, 5epochs or 1000steps, "
                            "or 'never'",
                            every);
    mbopt_atomic_file place;
    const bool is_file = path && mbopt_atomic_probe(&place, path) == 0 && !place.direct;
    if (every && !never && !is_file)
        return report_failure(EXIT_USAGE, "--checkpoint-every needs -o MODEL, and that to be a "
                                          "file rather than a pipe or a device");
    *file = (checkpoint_file){path, is_file && !never,
                              .is_resumed = same_file(path, arguments->resume)};
    if (is_file)
        strcpy(file->target, place.target);
    return EXIT_SUCCESS;
}

/* A model without the state to resume from is finished too. */
static bool is_finished(const mbopt_model *model)
{
    mbopt_run_info info = {.size = sizeof info};
    return mbopt_model_describe_run(model, &info) != MBOPT_OK || info.finished;
}

mbopt_status checkpoints_load_for_use(const char *path, mbopt_model **model)
{
    const mbopt_status status = mbopt_model_load(path, model);
    mbopt_run_info info = {.size = sizeof info};
    if (status == MBOPT_OK && mbopt_model_describe_run(*model, &info) == MBOPT_OK && !info.finished)
        report_remark("the model is a checkpoint, from step %" PRId64 " (epoch %.4g) of a run that "
                      "has not finished; train --resume goes on with it",
                      info.steps, info.epochs);
    return status;
}

static bool holds_finished_model(const char *path)
{
    mbopt_model *model;
    const bool finished = mbopt_model_load(path, &model) == MBOPT_OK && is_finished(model);
    mbopt_model_free(model);
    return finished;
}

/* A second name, so that the model is never without one. Names that are taken are left alone. */
static void set_aside(checkpoint_file *file)
{
    for (int number = 1;; number++) {
        char suffix[32] = ".earlier";
        if (number > 1)
            snprintf(suffix, sizeof suffix, ".earlier%d", number);
        if (snprintf(file->earlier, PATH_MAX, "%s%s", file->target, suffix) >= PATH_MAX)
            break;
        if (link(file->target, file->earlier) == 0)
            return;
        if (errno != EEXIST)
            break;
    }
    file->earlier[0] = '\0';
}

static void drop_earlier(checkpoint_file *file)
{
    if (file->earlier[0])
        unlink(file->earlier);
    file->earlier[0] = '\0';
}

static mbopt_status save_unfinished(checkpoint_file *file, const mbopt_model *model)
{
    const bool is_first = !file->has_checkpoint && file->target[0];
    if (is_first)
        file->existed = access(file->target, F_OK) == 0;
    const bool is_in_the_way = is_first && file->existed;
    const bool was_finished = is_in_the_way && holds_finished_model(file->target);
    const bool replaces = was_finished || (is_in_the_way && !file->is_resumed);
    if (was_finished)
        set_aside(file);
    const mbopt_status status = mbopt_model_save(model, file->path);
    if (status != MBOPT_OK) {
        if (is_first)
            drop_earlier(file);
        return status;
    }
    file->has_checkpoint = file->target[0];
    if (replaces && file->earlier[0])
        warn("%s now holds this unfinished run; the finished model that was there is kept as %s",
             file->path, file->earlier);
    else if (replaces)
        warn("%s now holds this unfinished run, in place of the %s that was there", file->path,
             was_finished ? "finished model" : "file");
    return MBOPT_OK;
}

void checkpoints_offer(checkpoint_file *file, const mbopt_model *checkpoint)
{
    const bool fails = save_unfinished(file, checkpoint) != MBOPT_OK;
    if (fails && !file->has_failed)
        warn("%s; training goes on, and will try again", mbopt_last_error());
    file->has_failed = fails;
}

int checkpoints_save(checkpoint_file *file, const mbopt_model *model)
{
    if (!is_finished(model))
        return report_status(save_unfinished(file, model));
    const mbopt_status status = mbopt_model_save(model, file->path);
    if (status == MBOPT_OK)
        drop_earlier(file);
    return report_status(status);
}

static bool take_back(const checkpoint_file *file)
{
    if (file->earlier[0])
        return rename(file->earlier, file->target) == 0;
    return !file->existed && unlink(file->target) == 0;
}

void checkpoints_close(checkpoint_file *file, int status)
{
    if (status == EXIT_SUCCESS || !file->has_checkpoint)
        return;
    if (status != EXIT_DIVERGED || !take_back(file))
        warn("%s holds the run's latest checkpoint", file->path);
    else if (file->earlier[0])
        warn("%s holds the earlier model again", file->path);
}
