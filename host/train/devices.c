#include "train/devices.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/error.h"
#include "core/module.h"
#include "core/sized.h"
#include "core/threads.h"
#include "cpu/cpu.h"
#include "train/upkeep.h"

static void share_out(int threads, int64_t items, int64_t bytes,
                      void (*work)(int64_t first, int64_t end, void *context), void *context)
{
    enum { BYTES_TO_WAKE = 128 << 10 };
    const int parts = (int)mbopt_min(mbopt_thread_limit(threads), 1 + bytes / BYTES_TO_WAKE);
#pragma omp parallel for num_threads(parts)
    for (int part = 0; part < parts; part++)
        work(items * part / parts, items * (part + 1) / parts, context);
}

mbopt_status mbopt_cuda_load(const mbopt_cuda_module **cuda)
{
    static const mbopt_cuda_module *_Atomic loaded; /* dlopen takes a lock, and may allocate */
    *cuda = loaded;
    if (*cuda)
        return MBOPT_OK;
    void *symbol;
    if (!MBOPT_HAS_CUDA)
        return mbopt_fail(MBOPT_ERR_DEVICE, "this build of mbopt has no CUDA back end");
    if (mbopt_module_symbol("libmbopt-cuda.so", MBOPT_CUDA_SYMBOL, &symbol))
        return mbopt_fail(MBOPT_ERR_DEVICE, "the CUDA back end did not load: %s",
                          mbopt_last_error());
    *cuda = symbol;
    if ((*cuda)->version != MBOPT_CUDA_INTERFACE)
        return mbopt_fail(MBOPT_ERR_DEVICE, "libmbopt-cuda.so is from another version of mbopt");
    (*cuda)->attach(mbopt_set_error, share_out);
    loaded = *cuda;
    return MBOPT_OK;
}

mbopt_status mbopt_cuda_device_count(int *count)
{
    if (!count)
        return mbopt_fail(MBOPT_ERR_USAGE, "mbopt_cuda_device_count needs a place for the count");
    const mbopt_cuda_module *cuda;
    *count = 0;
    const mbopt_status status = mbopt_cuda_load(&cuda);
    return status ? status : cuda->device_count(count);
}

static mbopt_status describe(mbopt_device device, int index, mbopt_device_info *info)
{
    if (device == MBOPT_DEVICE_CPU) {
        mbopt_cpu_describe(info);
        return MBOPT_OK;
    }
    const mbopt_cuda_module *cuda;
    const mbopt_status status = mbopt_cuda_load(&cuda);
    return status ? status : cuda->describe(index, info);
}

mbopt_status mbopt_device_describe(mbopt_device device, int index, mbopt_device_info *info)
{
    mbopt_device_info found = {.size = sizeof found};
    mbopt_status status = mbopt_sized_check_output(info, "mbopt_device_info");
    if (!status)
        status = describe(device, index, &found);
    if (!status)
        mbopt_sized_export(info, &found);
    return status;
}

/* The card's figures are guesses: starting CUDA to ask it is the main cost in doubt. */
static const double START_UP_SECONDS = 0.5, STEP_LATENCY = 1e-6, CUBLAS_STEP_LATENCY = 15e-6;
static const double ROW_BYTES_PER_SECOND = 500e9;

static double row_bytes(const mbopt_problem *problem)
{
    return (problem->rows.starts ? 8.0 : 4.0) * (double)mbopt_all_entries(problem) /
               (double)mbopt_all_rows(problem) +
           8.0;
}

/* Each entry also reads and writes a sector of weights, and a step has several barriers. */
static void add_sparse(mbopt_workload *workload, const mbopt_problem *problem,
                       const mbopt_cohort *cohort, double steps, const mbopt_options *options)
{
    mbopt_cohort one = {cohort->method, cohort->tunings, 1, 1};
    const mbopt_upkeep upkeep = mbopt_upkeep_for(problem, &one);
    double step_bytes = 8.0 * row_bytes(problem) * (double)cohort->method.sampler.batch_size;
    if (upkeep == MBOPT_UPKEEP_EVERY)
        step_bytes += 8.0 * (double)mbopt_weight_count(problem) * cohort->tuning_count;
    workload->cpu_seconds +=
        steps * mbopt_cpu_sparse_step_seconds(problem, cohort, upkeep, options);
    workload->cuda_seconds +=
        steps * (3.0 * STEP_LATENCY + step_bytes * cohort->seeds / ROW_BYTES_PER_SECOND);
    one.method.lazy = true;
    workload->lazy_seconds +=
        steps *
        mbopt_cpu_sparse_step_seconds(problem, cohort, mbopt_upkeep_for(problem, &one), options);
}

void mbopt_workload_add(mbopt_workload *workload, const mbopt_problem *problem,
                        const mbopt_cohort *cohort, int64_t steps, const mbopt_options *options)
{
    workload->rows_read +=
        (double)steps * (double)cohort->method.sampler.batch_size * cohort->seeds;
    if (problem->rows.starts) {
        add_sparse(workload, problem, cohort, (double)steps, options);
        return;
    }
    const double step_bytes =
        row_bytes(problem) * (double)cohort->method.sampler.batch_size * cohort->seeds;
    workload->cpu_seconds += (double)steps * mbopt_cpu_step_seconds(problem, cohort, options);
    const double latency = cohort->method.anchor_period ? CUBLAS_STEP_LATENCY : STEP_LATENCY;
    workload->cuda_seconds += (double)steps * (latency + step_bytes / ROW_BYTES_PER_SECOND);
}

double mbopt_pass_seconds(const mbopt_problem *problem, bool on_cpu)
{
    static const double CALL_SECONDS = 100e-6, WEIGHT_SECONDS = 5e-9;
    const double rows = (double)mbopt_all_rows(problem), outputs = problem->outputs;
    const double entries = (double)mbopt_all_entries(problem);
    const double on_host = WEIGHT_SECONDS * (double)mbopt_weight_count(problem);
    if (!on_cpu)
        return on_host + CALL_SECONDS + 2.0 * rows * row_bytes(problem) / ROW_BYTES_PER_SECOND;
    const double entry_seconds =
        problem->rows.starts ? 1e-9 + 0.15e-9 * outputs : 0.08e-9 + 0.03e-9 * outputs;
    return on_host + rows * (4e-9 + 2e-9 * outputs) + entries * entry_seconds;
}

void mbopt_workload_add_passes(mbopt_workload *workload, const mbopt_problem *problem,
                               int64_t most_passes, const mbopt_options *options)
{
    const double passes =
        (double)mbopt_min(most_passes, problem->loss == MBOPT_LOSS_HINGE ? 300 : 40);
    const double on_cpu =
        passes * mbopt_pass_seconds(problem, true) / mbopt_thread_limit(options->threads);
    workload->rows_read += passes * (double)mbopt_all_rows(problem);
    workload->cpu_seconds += on_cpu;
    workload->lazy_seconds += on_cpu;
    workload->cuda_seconds += passes * mbopt_pass_seconds(problem, false);
}

const mbopt_backend *mbopt_cpu_backend_for(const mbopt_problem *problem)
{
    return problem->rows.starts ? &mbopt_cpu_sparse_backend : &mbopt_cpu_backend;
}

/* Settles a `device_index` that is on auto. The ranks of a machine take its cards in turn. */
static mbopt_status choose_card(mbopt_options *options)
{
    const mbopt_ranks *ranks = options->ranks;
    if (options->device_index != MBOPT_AUTO)
        return MBOPT_OK;
    int count = 1;
    const mbopt_status status = ranks ? mbopt_cuda_device_count(&count) : MBOPT_OK;
    options->device_index = ranks && !status ? ranks->seat.self_here % count : 0;
    return status;
}

mbopt_status mbopt_session_open(const mbopt_backend *backend, const mbopt_problem *problem,
                                const mbopt_cohort *cohort, const mbopt_options *options,
                                mbopt_session **session)
{
    *session = NULL;
    mbopt_options placed = *options;
    mbopt_status status =
        backend == mbopt_cpu_backend_for(problem) ? MBOPT_OK : choose_card(&placed);
    if (!status)
        status = backend->open(problem, &placed, session);
    if (*session)
        (*session)->backend = backend;
    status = mbopt_ranks_settle(options->ranks, status);
    if (!status && cohort)
        status = mbopt_ranks_settle(options->ranks, backend->start(*session, cohort, 1));
    if (status && *session) {
        backend->close(*session);
        *session = NULL;
    }
    return status;
}

static mbopt_status open_cuda(const mbopt_problem *problem, const mbopt_cohort *cohort,
                              const mbopt_options *options, mbopt_session **session)
{
    const mbopt_cuda_module *cuda;
    *session = NULL;
    const mbopt_status status = mbopt_ranks_settle(options->ranks, mbopt_cuda_load(&cuda));
    return status ? status : mbopt_session_open(&cuda->backend, problem, cohort, options, session);
}

static double upload_seconds(const mbopt_problem *problem, double rows)
{
    const double bytes =
        problem->rows.starts ? row_bytes(problem) : (double)mbopt_row_bytes(&problem->rows) + 8.0;
    return rows * bytes / MBOPT_UPLOAD_BYTES_PER_SECOND;
}

/* Only an open session knows whether the rows fit the card. */
static mbopt_status close_if_slower(const mbopt_problem *problem, const mbopt_workload *workload,
                                    const mbopt_options *options, mbopt_session **session)
{
    bool is_slower =
        (*session)->streams && upload_seconds(problem, workload->rows_read) > workload->cpu_seconds;
    mbopt_status status = mbopt_ranks_any(options->ranks, &is_slower);
    if (!status && is_slower)
        status = mbopt_fail(MBOPT_ERR_DEVICE, "the rows do not fit the card, and streaming them "
                                              "to it would take longer");
    if (status) {
        (*session)->backend->close(*session);
        *session = NULL;
    }
    return status;
}

static void remark_on_laziness(const mbopt_problem *problem, const mbopt_workload *workload,
                               const mbopt_options *options)
{
    if (!problem->rows.starts && options->lazy)
        mbopt_remark(options, "--lazy has no effect here: the rows are stored densely; "
                              "see --storage sparse");
    if (problem->rows.starts && workload->cpu_seconds > 4.0 * workload->lazy_seconds)
        mbopt_remark(options,
                     "each step must visit all %" PRId64 " features to follow this rule "
                     "exactly; --lazy keeps the optimum, and would be about %.0f times as fast",
                     problem->rows.features, workload->cpu_seconds / workload->lazy_seconds);
}

mbopt_status mbopt_device_open(const mbopt_problem *problem, const mbopt_workload *workload,
                               const mbopt_cohort *cohort, const mbopt_options *options,
                               mbopt_session **session)
{
    remark_on_laziness(problem, workload, options);
    if (problem->rows.on_card && options->device == MBOPT_DEVICE_CPU)
        return mbopt_fail(MBOPT_ERR_USAGE, "the rows are in device memory, out of the CPU's reach");
    if (options->device == MBOPT_DEVICE_CPU)
        return mbopt_session_open(mbopt_cpu_backend_for(problem), problem, cohort, options,
                                  session);
    if (problem->rows.on_card || options->device == MBOPT_DEVICE_CUDA ||
        options->engine != MBOPT_ENGINE_AUTO || mbopt_asks_for_fused(options))
        return open_cuda(problem, cohort, options, session);

    const double upload = upload_seconds(problem, (double)problem->rows.count);
    char reason[512] = "the run is too short for a GPU to repay its start-up";
    bool pays = !MBOPT_HAS_CUDA ||
                START_UP_SECONDS + upload + workload->cuda_seconds < workload->cpu_seconds;
    mbopt_status status = mbopt_ranks_any(options->ranks, &pays);
    if (status)
        return status;
    if (pays) {
        status = open_cuda(problem, cohort, options, session);
        if (!mbopt_ranks_are_in_step(options->ranks))
            return status;
        if (*session && close_if_slower(problem, workload, options, session) == MBOPT_OK) {
            mbopt_remark(options, "chose CUDA (%s)", (*session)->detail);
            return MBOPT_OK;
        }
        snprintf(reason, sizeof reason, "%s", mbopt_last_error());
    }
    status = mbopt_session_open(mbopt_cpu_backend_for(problem), problem, cohort, options, session);
    if (!status)
        mbopt_remark(options, "chose the CPU (%s): %s", (*session)->detail, reason);
    return status;
}
