#include "train/resume.h"

#include <float.h>
#include <inttypes.h>
#include <string.h>

#include "core/error.h"
#include "core/option_value.h"
#include "core/options.h"
#include "core/sized.h"
#include "train/warm.h"

static mbopt_status read_origin(const mbopt_model *model, mbopt_origin *origin,
                                mbopt_standing *standing)
{
    if (model->stash.count == 0)
        return mbopt_fail(MBOPT_ERR_DATA, "the model has no state to resume from");
    const mbopt_status status =
        mbopt_origin_move(mbopt_stash_get, (mbopt_stash *)&model->stash, origin, standing);
    if (!status &&
        (standing->steps < 0 || standing->steps > model->steps || model->steps > INT64_MAX / 4))
        return mbopt_stash_refuse("run.steps");
    if (!status && origin->storage != MBOPT_STORAGE_DENSE &&
        origin->storage != MBOPT_STORAGE_SPARSE)
        return mbopt_stash_refuse("data.storage");
    if (!status && (unsigned)origin->element > MBOPT_ELEMENT_UINT8)
        return mbopt_stash_refuse("data.element");
    return status;
}

mbopt_status mbopt_model_describe_run(const mbopt_model *model, mbopt_run_info *info)
{
    if (!model)
        return mbopt_fail(MBOPT_ERR_USAGE, "mbopt_model_describe_run needs a model");
    mbopt_origin origin = {0};
    mbopt_standing standing;
    mbopt_status status = mbopt_sized_check_output(info, "mbopt_run_info");
    if (!status)
        status = read_origin(model, &origin, &standing);
    if (status)
        return status;
    const mbopt_run_info found = {sizeof found,     standing.finished, standing.steps,
                                  standing.epochs,  origin.storage,    origin.held_fraction,
                                  origin.held_seed, origin.element};
    mbopt_sized_export(info, &found);
    return MBOPT_OK;
}

/* ---- Options ---- */

static bool sets_length(const mbopt_option *option)
{
    return option->offset == offsetof(mbopt_options, epochs) ||
           option->offset == offsetof(mbopt_options, steps) ||
           option->offset == offsetof(mbopt_options, tol);
}

/* What was left on auto may be given as the value that it came to, and stays on auto. But to name
 * the rule or rate of `auto` is to ask for another method. */
static mbopt_status keep_option(const mbopt_option *option, const mbopt_model *checkpoint,
                                mbopt_options *options)
{
    char rooms[3][MBOPT_OPTION_TEXT_BYTES];
    const mbopt_options *first = &checkpoint->requested;
    const char *given = mbopt_option_format(option, options, rooms[0]);
    const char *requested = mbopt_option_format(option, first, rooms[1]);
    const char *used = mbopt_option_format(option, &checkpoint->options, rooms[2]);
    const bool names_method = first->optimizer == MBOPT_OPTIMIZER_AUTO && first->lr == MBOPT_AUTO &&
                              (option->offset == offsetof(mbopt_options, optimizer) ||
                               option->offset == offsetof(mbopt_options, lr));
    if (strcmp(given, requested) == 0)
        return MBOPT_OK;
    if (strcmp(given, used) == 0 && !names_method) /* a period may be what allows a new length */
        return option->offset == offsetof(mbopt_options, decay_steps)
                   ? MBOPT_OK
                   : mbopt_option_parse(option, requested, options);
    const char *name = option->info.name, *dashes = name[1] ? "--" : "-";
    if (option->kind == MBOPT_OPTION_SWITCH)
        return mbopt_fail(MBOPT_ERR_USAGE, "the run began %s --%s, and must go on that way",
                          strcmp(requested, "true") == 0 ? "with" : "without", name);
    return mbopt_fail(MBOPT_ERR_USAGE,
                      "the run began with %s%s %.200s, and cannot go on with %s%s %.200s", dashes,
                      name, names_method || strcmp(used, "auto") == 0 ? requested : used, dashes,
                      name, given);
}

static mbopt_status keep_options(const mbopt_model *checkpoint, const mbopt_options *given,
                                 mbopt_options *options)
{
    mbopt_options wide;
    mbopt_status status = mbopt_options_widen(given ? given : &checkpoint->requested, &wide);
    for (const mbopt_option *option = mbopt_option_table; option->info.name; option++)
        if (!status && !option->placement && !sets_length(option))
            status = keep_option(option, checkpoint, &wide);
    wide.initial_weights = wide.initial_intercept = NULL;
    return status ? status : mbopt_options_import(&wide, options);
}

/* ---- Data ---- */

#define OTHER_DATA "%s is not the data that the run began on: "

mbopt_status mbopt_resume_open(const mbopt_model *checkpoint, const mbopt_data *data,
                               const mbopt_options *given, mbopt_options *options,
                               mbopt_keeper *keeper)
{
    *keeper = (mbopt_keeper){.resumed = (mbopt_stash *)&checkpoint->stash};
    mbopt_status status = read_origin(checkpoint, &keeper->origin, &keeper->standing);
    if (!status)
        status = keep_options(checkpoint, given, options);
    if (status)
        return status;
    const mbopt_options *first = &checkpoint->requested;
    keeper->has_new_length = options->epochs != first->epochs || options->steps != first->steps ||
                             options->tol != first->tol;
    int64_t rows = data->rows.count;
    status = mbopt_ranks_reduce(options->ranks, MBOPT_ADD_INT64S, &rows, 1);
    if (status)
        return status;
    if (rows != keeper->origin.rows)
        return mbopt_fail(MBOPT_ERR_DATA,
                          OTHER_DATA "it has %" PRId64 " rows to train on, not %" PRId64,
                          data->name, rows, keeper->origin.rows);
    return mbopt_model_check_data(checkpoint, data->name, data);
}

mbopt_status mbopt_origin_survey(const mbopt_data *data, const mbopt_options *options,
                                 const mbopt_prepared *prepared, mbopt_origin *origin)
{
    const mbopt_data *validation = options->validation;
    const float offset = prepared->problem.target_offset;
    origin->rows = mbopt_all_rows(&prepared->problem);
    origin->storage = mbopt_data_storage(data);
    origin->element =
        data->rows.element == MBOPT_BFLOAT16 ? MBOPT_ELEMENT_BF16 : MBOPT_ELEMENT_AUTO;
    origin->held_fraction = validation ? validation->held_fraction : 0.0;
    origin->held_seed = validation ? validation->held_seed : 0;
    const mbopt_status status =
        mbopt_fingerprint_take(data, prepared->hash, prepared->targets, offset, options->threads,
                               options->ranks, &origin->data);
    if (status || !validation || !mbopt_stops_early(options))
        return status;
    return mbopt_fingerprint_take(validation, 0, prepared->validator.targets, offset,
                                  options->threads, options->ranks, &origin->watched);
}

mbopt_status mbopt_resume_check_data(const mbopt_data *data, const mbopt_origin *found,
                                     const mbopt_origin *origin)
{
    const char *part = mbopt_fingerprints_differ_in(&found->data, &origin->data);
    if (part && found->element != origin->element)
        return mbopt_fail(MBOPT_ERR_DATA,
                          OTHER_DATA "its %s differ; the run began %s --element bf16", data->name,
                          part, origin->element ? "with" : "without");
    if (part)
        return mbopt_fail(MBOPT_ERR_DATA, OTHER_DATA "its %s differ%s", data->name, part,
                          origin->data.weights && !data->weights ? "; the run had --weights" : "");
    part = mbopt_fingerprints_differ_in(&found->watched, &origin->watched);
    if (part)
        return mbopt_fail(MBOPT_ERR_DATA,
                          "the validation rows are not those that early stopping has watched: "
                          "their %s differ",
                          part);
    return MBOPT_OK;
}

/* ---- The plan ---- */

static mbopt_status check_length(const mbopt_model *checkpoint, const mbopt_keeper *keeper,
                                 const mbopt_plan *plan, const mbopt_options *options)
{
    const mbopt_standing *standing = &keeper->standing;
    const mbopt_timetable *timetable = &plan->method.timetable;
    const mbopt_options *used = &checkpoint->options;
    const char *schedule = mbopt_option_choice("schedule", used->schedule);
    const bool is_past =
        plan->ending == MBOPT_ENDS_IN_STEPS
            ? standing->steps > timetable->planned_steps
            : (options->steps != MBOPT_AUTO && standing->steps > options->steps) ||
                  (options->epochs != MBOPT_AUTO && standing->epochs > ceil(options->epochs));
    if (is_past && keeper->has_new_length)
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "the run is already at step %" PRId64 " (epoch %.6g), past that length; "
                          "--epochs and --steps count from the start of the first run",
                          standing->steps, standing->epochs);
    if ((int)plan->ending != standing->ending)
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "auto chose its method for the run's first length, and would choose "
                          "another for this one; start a new run");
    if (mbopt_schedule_ends_at_zero(used->schedule) &&
        timetable->planned_steps != standing->planned_steps)
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "the run's %s schedule takes the rate to 0 over its %" PRId64
                          " planned steps, so that length cannot change; start a new run, with "
                          "--schedule constant or inv-sqrt if you may want to extend it",
                          schedule, standing->planned_steps);
    if (standing->steps > 0 && mbopt_schedule_has_period(used->schedule) &&
        timetable->decay_steps != used->decay_steps)
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "the run's %s schedule took its period from the run's first length; "
                          "add --decay-steps %" PRId64 " to keep that",
                          schedule, used->decay_steps);
    return MBOPT_OK;
}

mbopt_status mbopt_resume_plan(const mbopt_model *checkpoint, const mbopt_keeper *keeper,
                               const mbopt_plan *plan, mbopt_options *options)
{
    mbopt_status status = check_length(checkpoint, keeper, plan, options);
    if (!status && !(checkpoint->options.lr > 0.0 && checkpoint->options.lr <= FLT_MAX))
        status = mbopt_stash_refuse("lr");
    if (!status)
        status = mbopt_warm_start(checkpoint, options, keeper->model);
    if (status)
        return status;
    /* Other threads would derive other last digits. */
    if (!keeper->origin.warm && fabs(options->lr / checkpoint->options.lr - 1.0) > 1e-3)
        mbopt_remark(options, "the rate stays at %.3g; a new run like this one would derive %.3g",
                     checkpoint->options.lr, options->lr);
    options->lr = checkpoint->options.lr;
    keeper->model->rows = checkpoint->rows;
    keeper->model->steps = checkpoint->steps - keeper->standing.steps;
    return MBOPT_OK;
}
