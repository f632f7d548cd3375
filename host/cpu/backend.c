/* The CPU's side of the back-end table: it starts the threads that team.c plans. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "cpu/cpu.h"
#include "cpu/team.h"

typedef struct {
    mbopt_session base;
    mbopt_workspace workspace;
    const mbopt_method *method;
    int step_threads;
} cpu_session;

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
    const mbopt_team_plan plan =
        mbopt_team_choose(problem, batch_size, session->workspace.step_threads);
    const int threads = plan.size;
    session->method = method;
    session->step_threads = threads;
    session->base.engine = "simd";
    session->base.chunk_steps = 1 + (int64_t)(MBOPT_CHUNK_SECONDS / plan.step_seconds);
    snprintf(session->base.detail, sizeof session->base.detail, "%s, %d %s",
             session->workspace.kernels->name, threads,
             threads == 1                          ? "thread"
             : plan.sharing == MBOPT_SHARE_COLUMNS ? "threads by columns"
                                                   : "threads by rows");
    *opened = &session->base;
    return MBOPT_OK;
}

static mbopt_status cpu_run(mbopt_session *base, int64_t first, int64_t count, bool *finite)
{
    const cpu_session *session = (cpu_session *)base;
    const mbopt_workspace *workspace = &session->workspace;
    const mbopt_cpu_model *model = &workspace->model;
    memset(workspace->arrivals, 0, session->step_threads * sizeof *workspace->arrivals);
#pragma omp parallel num_threads(session->step_threads)
    {
        const int size = omp_get_num_threads(); /* fewer, inside a caller's own parallel region */
        const mbopt_cpu_team team = {
            size, omp_get_thread_num(),
            mbopt_team_of(&model->problem, session->method->sampler.batch_size, size).sharing,
            workspace->scratch, workspace->arrivals};
        mbopt_member_steps(workspace, session->method, &team, first, count);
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

/* With beta1 = 0, the velocity after one full-batch step of `momentum-ema` is the gradient. */
mbopt_status mbopt_cpu_gradient(const mbopt_problem *problem, const mbopt_options *options,
                                const float *weights, float *gradient)
{
    const mbopt_method one_step = {
        mbopt_sampler_make(MBOPT_SAMPLING_CYCLIC, 0, problem->rows.count, MBOPT_FULL_BATCH, false),
        {.kind = MBOPT_SCHEDULE_CONSTANT, .log_beta1 = -INFINITY, .log_beta2 = -INFINITY},
        {.kind = MBOPT_OPTIMIZER_MOMENTUM_EMA, .rest1 = 1.0f, .l2 = (float)options->l2},
    };
    mbopt_session *session;
    const mbopt_status status = cpu_open(problem, &one_step, options, &session);
    if (status)
        return status;
    const mbopt_cpu_model *model = &((cpu_session *)session)->workspace.model;
    mbopt_copy_weights(problem, model->weights, model->width, weights, problem->rows.features + 1);
    bool finite;
    cpu_run(session, 0, 1, &finite);
    cpu_fetch(session, &(mbopt_state){.velocity = gradient});
    cpu_close(session);
    return MBOPT_OK;
}

void mbopt_cpu_describe(mbopt_device_info *info)
{
    snprintf(info->name, sizeof info->name, "%s", mbopt_cpu_kernels_for(MBOPT_SIMD_AUTO)->name);
    info->processors = omp_get_num_procs();
    info->capability = 0;
    info->memory = mbopt_memory_limit();
}
