/* The CPU's side of the back-end table: how many threads share a step, and starting them. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "cpu/cpu.h"
#include "cpu/workspace.h"

typedef struct {
    mbopt_session base;
    mbopt_workspace workspace;
    const mbopt_method *method;
    int step_threads;
} cpu_session;

/* Every copy reads every thread's gradient, which only a small model can afford. */
static bool copies_pay(const mbopt_problem *problem, int threads)
{
    if (getenv("CP"))
        return atoi(getenv("CP"));
    return (problem->rows.features + 1) * problem->outputs * threads <= 4096;
}

/* Threads divide the rows and the update, but must meet twice and swap gradients and weights. */
static double step_seconds(const mbopt_problem *problem, int64_t batch_size, int threads)
{
    const double weights = (double)(problem->rows.features + 1) * problem->outputs;
    const double rows = (double)mbopt_ceil_div(batch_size, threads);
    const double exchange = threads == 1 ? 0.0 : 0.5e-6 + 0.1e-6 * threads + 0.25e-9 * weights;
    return 20e-9 + rows * mbopt_cpu_row_seconds(problem) + 0.2e-9 * weights / threads + exchange;
}

static int choose_step_threads(const mbopt_problem *problem, int64_t batch_size, int limit)
{
    if (getenv("ST"))
        return atoi(getenv("ST"));
    int best = 1;
    for (int threads = 2; threads <= mbopt_min(limit, batch_size); threads++)
        if (step_seconds(problem, batch_size, threads) < step_seconds(problem, batch_size, best))
            best = threads;
    return best;
}

double mbopt_cpu_step_seconds(const mbopt_problem *problem, int64_t batch_size,
                              const mbopt_options *options)
{
    const int threads = choose_step_threads(problem, batch_size, mbopt_cpu_thread_limit(options));
    return step_seconds(problem, batch_size, threads);
}

static mbopt_status cpu_open(const mbopt_problem *problem, const mbopt_method *method,
                             const mbopt_options *options, mbopt_session **opened)
{
    cpu_session *session = calloc(1, sizeof *session);
    if (!session)
        return mbopt_fail(MBOPT_ERR_MEMORY, "no memory to start training");
    const int64_t batch_size = method->sampler.batch_size;
    const mbopt_status status =
        mbopt_workspace_open(problem, options, batch_size, &session->workspace);
    if (status) {
        free(session);
        return status;
    }
    const int threads = choose_step_threads(problem, batch_size, session->workspace.threads);
    session->method = method;
    session->step_threads = threads;
    session->base.engine = "simd";
    session->base.chunk_steps =
        1 + (int64_t)(MBOPT_CHUNK_SECONDS / step_seconds(problem, batch_size, threads));
    snprintf(session->base.detail, sizeof session->base.detail, "%s, %d thread%s",
             session->workspace.kernels->name, threads, threads == 1 ? "" : "s");
    *opened = &session->base;
    return MBOPT_OK;
}

/* The model as `member` steps it. Any member but the first may need a copy. */
static mbopt_cpu_model model_for(const mbopt_workspace *workspace, const mbopt_cpu_team *team,
                                 int member)
{
    mbopt_cpu_model model = workspace->model;
    if (!team->has_copies || member == 0)
        return model;
    const int64_t size = model.problem.outputs * model.width;
    float *copy = team->scratch[member].copy;
    model.weights = memcpy(copy, model.weights, size * sizeof *copy);
    model.velocity = memcpy(copy + size, model.velocity, size * sizeof *copy);
    model.squares = memcpy(copy + 2 * size, model.squares, size * sizeof *copy);
    return model;
}

static mbopt_status cpu_run(mbopt_session *base, int64_t first, int64_t count, bool *finite)
{
    const cpu_session *session = (cpu_session *)base;
    const mbopt_workspace *workspace = &session->workspace;
    const mbopt_cpu_model *model = &workspace->model;
    memset(workspace->arrivals, 0, workspace->threads * sizeof *workspace->arrivals);
#pragma omp parallel num_threads(session->step_threads)
    {
        const int size = omp_get_num_threads(); /* fewer, inside a caller's own parallel region */
        const int member = omp_get_thread_num();
        mbopt_cpu_team team = {size, copies_pay(&model->problem, size), workspace->scratch,
                               workspace->arrivals};
        const mbopt_cpu_model own = model_for(workspace, &team, member);
        workspace->kernels->steps(&own, session->method, &team, member, first, count);
    }
    int infinite = 0;
    for (int64_t j = 0; j < model->problem.outputs * model->width; j++)
        infinite |= !isfinite(model->weights[j]);
    *finite = !infinite;
    return MBOPT_OK;
}

static mbopt_status cpu_mean_loss(mbopt_session *base, double *loss)
{
    const mbopt_workspace *workspace = &((cpu_session *)base)->workspace;
    *loss = 0.0;
#pragma omp parallel for ordered num_threads(workspace->threads)
    for (int thread = 0; thread < workspace->threads; thread++) {
        const double sum = workspace->kernels->loss_sum(
            &workspace->model, &workspace->scratch[thread], mbopt_share_start(workspace, thread),
            mbopt_share_start(workspace, thread + 1));
#pragma omp ordered
        *loss += sum / (double)workspace->model.problem.rows.count;
    }
    return MBOPT_OK;
}

static mbopt_status cpu_fetch(mbopt_session *base, const mbopt_state *state)
{
    const mbopt_cpu_model *model = &((cpu_session *)base)->workspace.model;
    float *const to[] = {state->weights, state->velocity, state->squares};
    const float *const from[] = {model->weights, model->velocity, model->squares};
    for (int i = 0; i < 3; i++)
        if (to[i])
            mbopt_copy_weights(&model->problem, to[i], model->problem.rows.features + 1, from[i],
                               model->width);
    return MBOPT_OK;
}

static void cpu_close(mbopt_session *base)
{
    mbopt_workspace_close(&((cpu_session *)base)->workspace);
    free(base);
}

const mbopt_backend mbopt_cpu_backend = {
    .device = "cpu",
    .open = cpu_open,
    .run = cpu_run,
    .mean_loss = cpu_mean_loss,
    .fetch = cpu_fetch,
    .close = cpu_close,
};

void mbopt_cpu_describe(mbopt_device_info *info)
{
    snprintf(info->name, sizeof info->name, "%s", mbopt_cpu_kernels_for(MBOPT_SIMD_AUTO)->name);
    info->processors = omp_get_num_procs();
    info->capability = 0;
    info->memory = mbopt_memory_limit();
}
