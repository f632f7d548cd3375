/* The back-end table for sparse rows on the CPU. */
#include <stdio.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/threads.h"
#include "cpu/cpu.h"
#include "cpu/sparse/passes.h"
#include "cpu/sparse/pending.h"
#include "cpu/sparse/state.h"

typedef struct {
    mbopt_sparse_group *group;
    mbopt_leg *leg;
    bool finite;
} task;

typedef struct {
    mbopt_session base;
    mbopt_sparse_passes passes;

    int group_count;
    mbopt_sparse_group *groups;
    task *tasks;       /* room for one per group */
    int *first_groups; /* of each cohort, and then the end */
    mbopt_pace *paces;
} sparse_session;

static void describe(sparse_session *session, int threads, const char *how)
{
    snprintf(session->base.detail, sizeof session->base.detail, "%s, %d thread%s, sparse%s",
             session->passes.kernels->name, threads, threads > 1 ? "s" : "", how);
}

static mbopt_status sparse_open(const mbopt_problem *problem, const mbopt_options *options,
                                mbopt_session **opened)
{
    const mbopt_cpu_kernels *kernels;
    const mbopt_status status = mbopt_cpu_kernels_find(options->simd, &kernels);
    if (status)
        return status;
    sparse_session *session = calloc(1, sizeof *session);
    if (!session)
        return mbopt_fail(MBOPT_ERR_MEMORY, "no memory to start training");
    const int threads = mbopt_thread_limit(options->threads);
    session->passes = (mbopt_sparse_passes){problem, kernels, .most_threads = threads};
    session->base.free_bytes = mbopt_memory_limit();
    session->base.busy_seeds = (int64_t)MBOPT_SEEDS_PER_THREAD * threads;
    describe(session, threads, "");
    *opened = &session->base;
    return MBOPT_OK;
}

static void end_cohorts(sparse_session *session)
{
    for (; session->group_count > 0; session->group_count--)
        mbopt_sparse_group_close(&session->groups[session->group_count - 1]);
    free(session->groups);
    free(session->tasks);
    free(session->first_groups);
    free(session->paces);
}

static mbopt_status sparse_start(mbopt_session *base, const mbopt_cohort *cohorts, int count)
{
    sparse_session *session = (sparse_session *)base;
    const mbopt_sparse_passes *passes = &session->passes;
    const mbopt_cohort_totals totals = mbopt_add_up_cohorts(cohorts, count);
    end_cohorts(session);
    session->groups = calloc(totals.runs + 1, sizeof *session->groups);
    session->tasks = calloc(totals.runs + 1, sizeof *session->tasks);
    session->first_groups = calloc(count + 1, sizeof *session->first_groups);
    base->paces = session->paces = calloc(count + 1, sizeof *session->paces);
    if (!session->groups || !session->tasks || !session->first_groups || !session->paces)
        return mbopt_fail(MBOPT_ERR_MEMORY, "no memory to start training");

    for (int i = 0; i < count; i++) {
        const mbopt_sparse_grouping grouping = mbopt_sparse_grouping_choose(
            passes->problem, &cohorts[i], mbopt_upkeep_for(passes->problem, &cohorts[i]),
            totals.seeds, passes->most_threads);
        session->paces[i].chunk_steps = 1 + (int64_t)(MBOPT_CHUNK_SECONDS / grouping.step_seconds);
        for (int j = 0; j < cohorts[i].seeds * grouping.groups_per_seed; j++) {
            const mbopt_status status =
                mbopt_sparse_group_open(passes->problem, &cohorts[i], &grouping, j, passes->kernels,
                                        &session->groups[session->group_count++]);
            if (status)
                return status;
        }
        session->first_groups[i + 1] = session->group_count;
    }
    base->engine = "simd";
    describe(session, session->groups->team_size,
             session->groups->model.upkeep == MBOPT_UPKEEP_EVERY ? " with dense steps" : "");
    return MBOPT_OK;
}

/* Teams run one after another, and then each thread takes the next group that is left. */
static mbopt_status sparse_run(mbopt_session *base, mbopt_leg *legs, int count)
{
    const sparse_session *session = (sparse_session *)base;
    task *tasks = session->tasks;
    int task_count = 0;
    for (mbopt_leg *leg = legs; leg < legs + count; leg++) {
        leg->finite = true;
        const int *first = &session->first_groups[leg->cohort];
        for (mbopt_sparse_group *group = session->groups + first[0];
             group < session->groups + first[1]; group++) {
            if (group->team_size > 1)
                leg->finite &= mbopt_sparse_group_run(group, leg);
            else
                tasks[task_count++] = (task){group, .leg = leg};
        }
    }
#pragma omp parallel for schedule(dynamic)                                                         \
    num_threads(session->passes.most_threads) if (task_count > 1)
    for (int i = 0; i < task_count; i++)
        tasks[i].finite = mbopt_sparse_group_run(tasks[i].group, tasks[i].leg);
    for (int i = 0; i < task_count; i++)
        tasks[i].leg->finite &= tasks[i].finite;
    return MBOPT_OK;
}

/* The group as if it had only its first run. */
static mbopt_sparse_group first_run(const mbopt_session *base)
{
    mbopt_sparse_group group = *((const sparse_session *)base)->groups;
    group.model.shape.problem.outputs = group.model.shape.run_outputs;
    return group;
}

static mbopt_status sparse_load(mbopt_session *base, const mbopt_state *state)
{
    const mbopt_sparse_group group = first_run(base);
    mbopt_sparse_load(&group, state);
    return MBOPT_OK;
}

static mbopt_status sparse_fetch(mbopt_session *base, const mbopt_state *state)
{
    const mbopt_sparse_group group = first_run(base);
    mbopt_sparse_fetch(&group, state);
    return MBOPT_OK;
}

static mbopt_status sparse_fetch_pending(mbopt_session *base, mbopt_pending *pending)
{
    mbopt_sparse_fetch_pending(((sparse_session *)base)->groups, pending);
    return MBOPT_OK;
}

static mbopt_status sparse_seek(mbopt_session *base, int64_t step, const mbopt_pending *pending)
{
    mbopt_sparse_seek(((sparse_session *)base)->groups, step, pending);
    return MBOPT_OK;
}

static mbopt_status sparse_mean_losses(mbopt_session *base, const float *weights, int64_t count,
                                       double *losses)
{
    return mbopt_sparse_pass(&((sparse_session *)base)->passes,
                             &(mbopt_pass){weights, (int)count, .losses = losses});
}

static mbopt_status sparse_gradients(mbopt_session *base, const mbopt_pass *pass)
{
    return mbopt_sparse_pass(&((sparse_session *)base)->passes, pass);
}

static void sparse_close(mbopt_session *base)
{
    sparse_session *session = (sparse_session *)base;
    end_cohorts(session);
    mbopt_pool_free(&session->passes.pool);
    free(session);
}

const mbopt_backend mbopt_cpu_sparse_backend = {
    .device = "cpu",
    .open = sparse_open,
    .start = sparse_start,
    .run = sparse_run,
    .load = sparse_load,
    .fetch = sparse_fetch,
    .mean_losses = sparse_mean_losses,
    .gradients = sparse_gradients,
    .close = sparse_close,
    .fetch_pending = sparse_fetch_pending,
    .seek = sparse_seek,
};
