#include "train/devices.h"

#include <stdio.h>

#include "core/error.h"
#include "core/module.h"
#include "cpu/cpu.h"

static mbopt_status load_cuda(const mbopt_cuda_module **cuda)
{
    void *symbol;
    if (!MBOPT_HAS_CUDA)
        return mbopt_fail(MBOPT_ERR_DEVICE, "this build of mbopt has no CUDA back end");
    if (mbopt_module_symbol("libmbopt-cuda.so", MBOPT_CUDA_SYMBOL, &symbol))
        return mbopt_fail(MBOPT_ERR_DEVICE, "the CUDA back end did not load: %s",
                          mbopt_last_error());
    *cuda = symbol;
    if ((*cuda)->version != MBOPT_CUDA_INTERFACE)
        return mbopt_fail(MBOPT_ERR_DEVICE, "libmbopt-cuda.so is from another version of mbopt");
    (*cuda)->attach(mbopt_set_error);
    return MBOPT_OK;
}

mbopt_status mbopt_cuda_device_count(int *count)
{
    if (!count)
        return mbopt_fail(MBOPT_ERR_USAGE, "mbopt_cuda_device_count needs a place for the count");
    const mbopt_cuda_module *cuda;
    *count = 0;
    const mbopt_status status = load_cuda(&cuda);
    return status ? status : cuda->device_count(count);
}

mbopt_status mbopt_device_describe(mbopt_device device, int index, mbopt_device_info *info)
{
    if (!info || info->size < sizeof *info)
        return mbopt_fail(MBOPT_ERR_USAGE, "set info->size to sizeof(mbopt_device_info)");
    if (device == MBOPT_DEVICE_CPU) {
        mbopt_cpu_describe(info);
        return MBOPT_OK;
    }
    const mbopt_cuda_module *cuda;
    const mbopt_status status = load_cuda(&cuda);
    return status ? status : cuda->describe(index, info);
}

/* A rough time on a card. It cannot ask the card, since starting CUDA is the main cost in doubt. */
static double cuda_seconds(const mbopt_problem *problem, const mbopt_method *method)
{
    const double start_up = 0.5, upload_rate = 10e9, row_rate = 500e9, step_latency = 1e-6;
    const double row_bytes = 4.0 * (double)(problem->rows.features + 2);
    const double step_bytes = row_bytes * (double)method->sampler.batch_size;
    return start_up + row_bytes * (double)problem->rows.count / upload_rate +
           (double)method->timetable.planned_steps * (step_latency + step_bytes / row_rate);
}

static mbopt_status open_cuda(const mbopt_problem *problem, const mbopt_method *method,
                              const mbopt_options *options, const mbopt_backend **backend,
                              mbopt_session **session)
{
    const mbopt_cuda_module *cuda;
    const mbopt_status status = load_cuda(&cuda);
    if (status)
        return status;
    *backend = &cuda->backend;
    return cuda->backend.open(problem, method, options, session);
}

static mbopt_status open_cpu(const mbopt_problem *problem, const mbopt_method *method,
                             const mbopt_options *options, const mbopt_backend **backend,
                             mbopt_session **session)
{
    *backend = &mbopt_cpu_backend;
    return mbopt_cpu_backend.open(problem, method, options, session);
}

mbopt_status mbopt_device_open(const mbopt_problem *problem, const mbopt_method *method,
                               const mbopt_options *options, const mbopt_backend **backend,
                               mbopt_session **session)
{
    if (options->device == MBOPT_DEVICE_CPU)
        return open_cpu(problem, method, options, backend, session);
    if (options->device == MBOPT_DEVICE_CUDA || options->engine != MBOPT_ENGINE_AUTO ||
        options->team != MBOPT_TEAM_AUTO || options->split != MBOPT_SPLIT_AUTO)
        return open_cuda(problem, method, options, backend, session);

    const double cpu_seconds = (double)method->timetable.planned_steps *
                               mbopt_cpu_step_seconds(problem, method->sampler.batch_size, options);
    char reason[512] = "the run is too short for a GPU to repay its start-up";
    if (!MBOPT_HAS_CUDA || cuda_seconds(problem, method) < cpu_seconds) {
        if (open_cuda(problem, method, options, backend, session) == MBOPT_OK) {
            mbopt_remark(options, "chose CUDA, %s engine (%s)", (*session)->engine,
                         (*session)->detail);
            return MBOPT_OK;
        }
        snprintf(reason, sizeof reason, "%s", mbopt_last_error());
    }
    const mbopt_status status = open_cpu(problem, method, options, backend, session);
    if (!status)
        mbopt_remark(options, "chose the CPU (%s): %s", (*session)->detail, reason);
    return status;
}
