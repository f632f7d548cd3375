/* A stepper's back end for host memory. */
#include <stdatomic.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/options.h"
#include "cpu/workspace.h"
#include "math/halves.h"
#include "stepper/backend.h"

/* Some microseconds of work, which is what it costs to wake a thread and wait for it. */
enum { THREAD_WEIGHTS = 32768 };

/* More than a core's cache keeps from one step to the next. */
enum { SHARE_WEIGHTS = 1 << 19 };

static mbopt_status cpu_admit(mbopt_step_job *job, const void *buffer, size_t bytes)
{
    (void)job, (void)buffer, (void)bytes;
    return MBOPT_OK;
}

static mbopt_status cpu_open(mbopt_step_job *job, size_t bytes, void *stream, void **memory)
{
    (void)stream;
    if (!mbopt_cpu_kernels_for(job->options.simd))
        return mbopt_fail(MBOPT_ERR_DEVICE, "this processor lacks %s",
                          mbopt_option_choice("simd", job->options.simd));
    *memory = mbopt_pages_alloc(bytes);
    if (!*memory)
        return mbopt_fail(MBOPT_ERR_MEMORY, "no memory for %zu MB of the optimizer's state",
                          bytes / 1000000 + 1);
    return MBOPT_OK;
}

static void cpu_close(const mbopt_step_job *job, void *memory, size_t bytes)
{
    (void)job;
    mbopt_pages_free(memory, bytes);
}

static mbopt_status cpu_copy(const mbopt_step_job *job, void *to, const void *from, size_t bytes,
                             void *stream)
{
    (void)job, (void)stream;
    memcpy(to, from, bytes);
    return MBOPT_OK;
}

static mbopt_status cpu_convert(const mbopt_step_job *job, mbopt_conversion conversion,
                                void *stream)
{
    (void)stream;
    for (const mbopt_piece *piece = job->pieces; piece < job->pieces + job->piece_count; piece++) {
        if (conversion == MBOPT_FILL_OWN_MASTERS && piece->own_masters)
            mbopt_widen(piece->dtype, piece->rounded, piece->weights, piece->count);
        if (conversion == MBOPT_ROUND_MASTERS && piece->rounded)
            mbopt_narrow(piece->dtype, piece->weights, piece->rounded, piece->count);
    }
    return MBOPT_OK;
}

static mbopt_status cpu_set(const mbopt_step_job *job, float *place, float value, void *stream)
{
    return cpu_copy(job, place, &value, sizeof value, stream);
}

/* The first piece of one of `shares` runs that have about as many weights each. */
static int64_t share_start(const mbopt_step_job *job, int64_t share, int64_t shares)
{
    const int64_t weights = mbopt_ceil_div(job->weight_count, shares) * share;
    int64_t low = 0, high = job->piece_count;
    while (low < high) {
        const int64_t middle = (low + high) / 2;
        if (job->pieces[middle].before < weights)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A thread's first share is the same every time, so it may still be in its cache. Any others go to
 * whichever thread is free, so that a core that has other work does not hold up the step. */
static void share_out(const mbopt_step_job *job,
                      void (*work)(const mbopt_step_job *job, int64_t first, int64_t end))
{
    const mbopt_options hardware = {.threads = job->options.threads};
    const int threads =
        (int)mbopt_min(mbopt_cpu_thread_limit(&hardware), job->weight_count / THREAD_WEIGHTS);
    if (threads <= 1) { /* even a team of one would be allocated */
        work(job, 0, job->piece_count);
        return;
    }
    const int64_t shares = mbopt_round_up(job->weight_count / SHARE_WEIGHTS + 1, threads);
    atomic_llong next = threads;
#pragma omp parallel for num_threads(threads)
    for (int thread = 0; thread < threads; thread++)
        for (int64_t i = thread; i < shares; i = atomic_fetch_add(&next, 1))
            work(job, share_start(job, i, shares), share_start(job, i + 1, shares));
}

static mbopt_status cpu_step(const mbopt_step_job *job, void *stream)
{
    (void)stream;
    const mbopt_cpu_kernels *kernels = mbopt_cpu_kernels_for(job->options.simd);
    if (mbopt_job_needs_norm(job)) {
        share_out(job, kernels->measure_pieces);
        double sum = 0; /* piece by piece, so that the number of threads changes no bit */
        for (int64_t i = 0; i < job->piece_count; i++)
            sum += job->square_sums[i];
        mbopt_job_judge(job, sum);
    }
    share_out(job, kernels->step_pieces);
    mbopt_control_count(job->control);
    for (int i = 0; i < job->group_count; i++)
        mbopt_group_prepare(&job->groups[i], job->control->steps);
    return MBOPT_OK;
}

const mbopt_stepper_backend mbopt_cpu_stepper = {
    .version = MBOPT_STEPPER_INTERFACE,
    .admit = cpu_admit,
    .open = cpu_open,
    .close = cpu_close,
    .copy = cpu_copy,
    .convert = cpu_convert,
    .set = cpu_set,
    .step = cpu_step,
};
