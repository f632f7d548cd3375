#include "core/options.h"

#include <string.h>

#include "core/class_weight.h"
#include "core/error.h"
#include "core/option_value.h"
#include "core/sized.h"
#include "math/loss.h"

void mbopt_options_init(mbopt_options *options, size_t size)
{
    mbopt_options defaults;
    memset(&defaults, 0, sizeof defaults);
    defaults.device_index = MBOPT_AUTO;
    for (const mbopt_option *option = mbopt_option_table; option->info.name; option++)
        mbopt_option_reset(option, &defaults);
    mbopt_sized_init(options, size, &defaults, sizeof defaults);
}

mbopt_status mbopt_options_widen(const mbopt_options *given, mbopt_options *options)
{
    mbopt_options wide = MBOPT_OPTIONS_INIT;
    const mbopt_status status = mbopt_sized_import(given, &wide, "MBOPT_OPTIONS_INIT");
    *options = wide;
    return status;
}

mbopt_status mbopt_options_set(mbopt_options *options, const char *name, const char *value)
{
    if (!options || !name)
        return mbopt_fail(MBOPT_ERR_USAGE, "mbopt_options_set needs options and a name");
    mbopt_options changed;
    mbopt_status status = mbopt_options_widen(options, &changed);
    if (status != MBOPT_OK)
        return status;
    const mbopt_option *option = mbopt_option_find(name);
    if (!option || option->offset >= options->size)
        return mbopt_fail(MBOPT_ERR_USAGE, "there is no option '%s'", name);
    status = mbopt_option_parse(option, value, &changed);
    if (status == MBOPT_OK)
        status = mbopt_option_check_range(option, &changed);
    if (status == MBOPT_OK)
        mbopt_sized_export(options, &changed);
    return status;
}

static mbopt_status check_clashes(const mbopt_options *options)
{
    if (options->l2 != MBOPT_AUTO && options->c != MBOPT_AUTO)
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "--l2 and -C are two ways to set the same penalty; give only one");
    if (mbopt_weighs_classes(options->class_weight) && !mbopt_loss_classifies(options->loss))
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "--class-weight is for classifiers, and --loss %s has no classes; weigh "
                          "its rows with --weights",
                          mbopt_option_choice("loss", options->loss));
    if (mbopt_averages(options) && options->optimizer == MBOPT_OPTIMIZER_AUTO &&
        options->lr == MBOPT_AUTO)
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "--average is for a named rule, such as --optimizer sgd; auto finds its "
                          "own way to the optimum");

    if (options->line_search && ((options->optimizer != MBOPT_OPTIMIZER_AUTO &&
                                  options->optimizer != MBOPT_OPTIMIZER_SGD) ||
                                 options->schedule > MBOPT_SCHEDULE_CONSTANT ||
                                 options->warmup > 0 || mbopt_averages(options)))
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "--line-search is gradient descent that finds its own rate, so it takes "
                          "no schedule, warm-up or average, and no optimizer but sgd");

    if (!(options->checkpoint_every >= 0.0) ||
        (unsigned)options->checkpoint_unit > MBOPT_UNIT_STEPS)
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "checkpoint_every must be 0 or more, and checkpoint_unit an mbopt_unit");

    const bool has_split = options->split != MBOPT_SPLIT_AUTO;
    const char *fused_flag = has_split ? "--split" : NULL;
    if (options->team != MBOPT_TEAM_AUTO)
        fused_flag = "--team";
    const char *cuda_flag = options->engine != MBOPT_ENGINE_AUTO ? "--engine" : fused_flag;
    if (cuda_flag && options->device == MBOPT_DEVICE_CPU)
        return mbopt_fail(MBOPT_ERR_USAGE, "%s applies only to CUDA, not to --device cpu",
                          cuda_flag);
    if (fused_flag && options->engine == MBOPT_ENGINE_CUBLAS)
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "%s applies only to the fused engine, not to --engine cublas",
                          fused_flag);
    if (has_split && (options->team == MBOPT_TEAM_WARP || options->team == MBOPT_TEAM_BLOCK))
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "--split divides a batch among the blocks of a cluster or grid team, "
                          "and --team %s has only one",
                          mbopt_option_choice("team", options->team));
    return MBOPT_OK;
}

mbopt_status mbopt_options_import(const mbopt_options *given, mbopt_options *options)
{
    mbopt_status status = mbopt_options_widen(given, options);
    for (const mbopt_option *option = mbopt_option_table; option->info.name; option++)
        if (status == MBOPT_OK)
            status = mbopt_option_check_range(option, options);
    return status == MBOPT_OK ? check_clashes(options) : status;
}

mbopt_status mbopt_options_check(const mbopt_options *options)
{
    mbopt_options imported;
    return mbopt_options_import(options, &imported);
}

const char *mbopt_option_choice(const char *name, int value)
{
    return mbopt_option_find(name)->info.choices[value];
}
