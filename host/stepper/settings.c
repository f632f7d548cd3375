/* A stepper's options and those of its groups: defaults and checks. */
#include <float.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/options.h"
#include "core/sized.h"
#include "stepper/stepper.h"
#include "train/plan.h"

void mbopt_stepper_options_init(mbopt_stepper_options *options, size_t size)
{
    const mbopt_stepper_options defaults = {.gradient_scale = 1, .threads = MBOPT_AUTO};
    mbopt_sized_init(options, size, &defaults, sizeof defaults);
}

mbopt_status mbopt_check_gradient_scale(double scale)
{
    if (fabs(scale) <= FLT_MAX)
        return MBOPT_OK;
    return mbopt_fail(MBOPT_ERR_USAGE, "the gradient scale must fit a float32, and %g does not",
                      scale);
}

mbopt_status mbopt_stepper_take_options(mbopt_stepper *stepper, const mbopt_stepper_options *given)
{
    mbopt_stepper_options *options = &stepper->job.options;
    *options = MBOPT_STEPPER_OPTIONS_INIT;
    mbopt_status status = mbopt_sized_import(given, options, "MBOPT_STEPPER_OPTIONS_INIT");
    if (status)
        return status;
    if (options->memory != MBOPT_MEMORY_HOST && options->memory != MBOPT_MEMORY_DEVICE)
        return mbopt_fail(MBOPT_ERR_USAGE, "there is no kind of memory %d", (int)options->memory);
    if (!(options->clip_norm >= 0))
        return mbopt_fail(MBOPT_ERR_USAGE, "clip_norm is %g; give a norm, or 0 for no clipping",
                          options->clip_norm);
    mbopt_options hardware = MBOPT_OPTIONS_INIT;
    hardware.simd = options->simd;
    hardware.threads = options->threads;
    status = mbopt_options_check(&hardware);
    return status ? status : mbopt_check_gradient_scale(options->gradient_scale);
}

/* Whatever training would derive from the data must be given. */
static mbopt_status check_without_data(const mbopt_options *options)
{
    const char *schedule = mbopt_option_choice("schedule", options->schedule);
    if (options->optimizer == MBOPT_OPTIMIZER_SVRG)
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "svrg needs each row's gradient at a snapshot, and a "
                          "stepper sees only their mean; give sgd your corrected gradient");
    if (options->lr == MBOPT_AUTO)
        return mbopt_fail(MBOPT_ERR_USAGE, "give lr, as there is no data to derive a rate from");
    if (options->c != MBOPT_AUTO)
        return mbopt_fail(MBOPT_ERR_USAGE, "C depends on the number of rows; give l2 instead");
    if (mbopt_schedule_ends_at_zero(options->schedule) && options->steps < 1)
        return mbopt_fail(MBOPT_ERR_USAGE, "the %s schedule needs its length in steps", schedule);
    if (mbopt_schedule_has_period(options->schedule) && options->decay_steps == MBOPT_AUTO)
        return mbopt_fail(MBOPT_ERR_USAGE, "the %s schedule needs decay_steps", schedule);
    return MBOPT_OK;
}

static mbopt_status plan_group(const mbopt_options *given, mbopt_group_plan *plan)
{
    mbopt_options options;
    mbopt_status status = mbopt_options_import(given, &options);
    if (!status)
        status = check_without_data(&options);
    if (status)
        return status;
    plan->rule = mbopt_plan_resolve_rule(&options);
    plan->tuning.lr = (float)options.lr;
    plan->tuning.l2 = options.l2 == MBOPT_AUTO ? 0.0f : (float)options.l2;
    plan->timetable = mbopt_plan_timetable(
        &options, mbopt_schedule_ends_at_zero(options.schedule) ? options.steps : 0);
    mbopt_group_prepare(plan, 0);
    return MBOPT_OK;
}

mbopt_status mbopt_stepper_take_groups(mbopt_stepper *stepper, const mbopt_param_group *groups,
                                       int count)
{
    stepper->groups = calloc(count, sizeof *stepper->groups);
    if (!stepper->groups)
        return mbopt_fail(MBOPT_ERR_MEMORY, "no memory for %d groups of parameters", count);
    stepper->job.group_count = count;
    for (int i = 0; i < count; i++) {
        const mbopt_status status = plan_group(groups[i].options, &stepper->groups[i]);
        if (status)
            return mbopt_fail(status, "group %d: %s", i, mbopt_last_error());
    }
    return MBOPT_OK;
}
