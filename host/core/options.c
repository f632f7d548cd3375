#include "core/options.h"

#include <string.h>

#include "core/error.h"
#include "core/option_value.h"

void mbopt_options_init(mbopt_options *options, size_t size)
{
    mbopt_options defaults;
    memset(&defaults, 0, sizeof defaults);
    defaults.size = size;
    for (const mbopt_option *option = mbopt_option_table; option->info.name; option++)
        mbopt_option_reset(option, &defaults);
    memset(options, 0, size);
    memcpy(options, &defaults, size < sizeof defaults ? size : sizeof defaults);
}

/* Fields that the caller's header does not have keep their defaults. */
static mbopt_status widen(const mbopt_options *given, mbopt_options *options)
{
    mbopt_options wide = MBOPT_OPTIONS_INIT;
    if (given && (given->size <= sizeof given->size || given->size > sizeof wide))
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "the options have size %zu where this library's have %zu; start from "
                          "MBOPT_OPTIONS_INIT, in an mbopt.h no newer than the library",
                          given->size, sizeof wide);
    if (given)
        memcpy(&wide, given, given->size);
    wide.size = sizeof wide;
    *options = wide;
    return MBOPT_OK;
}

mbopt_status mbopt_options_set(mbopt_options *options, const char *name, const char *value)
{
    if (!options || !name)
        return mbopt_fail(MBOPT_ERR_USAGE, "mbopt_options_set needs options and a name");
    mbopt_options changed;
    mbopt_status status = widen(options, &changed);
    if (status != MBOPT_OK)
        return status;
    const mbopt_option *option = mbopt_option_find(name);
    if (!option || option->offset >= options->size)
        return mbopt_fail(MBOPT_ERR_USAGE, "there is no option '%s'", name);
    status = mbopt_option_parse(option, value, &changed);
    if (status == MBOPT_OK)
        status = mbopt_option_check_range(option, &changed);
    changed.size = options->size;
    if (status == MBOPT_OK)
        memcpy(options, &changed, changed.size);
    return status;
}

static mbopt_status check_clashes(const mbopt_options *options)
{
    if (options->l2 != MBOPT_AUTO && options->c != MBOPT_AUTO)
        return mbopt_fail(MBOPT_ERR_USAGE,
                          "--l2 and -C are two ways to set the same penalty; give only one");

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
    mbopt_status status = widen(given, options);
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
