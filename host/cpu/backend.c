/* The CPU's side of the back-end table: it deals the cohorts' groups out to the threads. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"
#include "cpu/cpu.h"
#include "cpu/group.h"

/* One thread's work: a group, or the groups of one seed in a convoy. */
typedef struct {
    const mbopt_group *groups[MBOPT_MOST_RIDERS];
    const mbopt_leg *legs[MBOPT_MOST_RIDERS];
    int count;
    bool rides;
    double seconds;
} task;

typedef struct {
    int first_group, group_count;
    int leader; /* the first cohort of its convoy, or -1 if it is in none */
} placement;

typedef struct {
    mbopt_session base;
    const mbopt_problem *problem;
    mbopt_options options;
    int threads;

    int group_count;
    mbopt_group *groups;
    placement *placements; /* these two: of each cohort */
    mbopt_pace *paces;
    task *tasks; /* room for one per group */

    mbopt_workspace scorer; /* for losses; kept, as a small pass costs less than opening one */
    int scorer_runs;
    mbopt_workspace grader; /* likewise, for gradients */
} cpu_session;

static void describe(cpu_session *session, int threads, const char *how)
{
    snprintf(session->base.detail, sizeof session->base.detail, "%s, %d thread%s%s",
             mbopt_cpu_kernels_for(session->options.simd)->name, threads, threads > 1 ? "s" : "",
             threads > 1 ? how : "");
}

static mbopt_status cpu_open(const mbopt_problem *problem, const mbopt_options *options,
                             mbopt_session **opened)
{

    cpu_session *session = calloc(1, sizeof *session);
    if (!session)
        return mbopt_fail(MBOPT_ERR_MEMORY, "no memory to start training");
    session->scorer_runs = 1;
    const mbopt_status status = mbopt_workspace_open(problem, 1, options, 0, &session->scorer);
    if (status) {
        free(session);
        return status;
    }
    session->problem = problem;
    session->options = *options;
    session->threads = mbopt_cpu_thread_limit(options);

    session->base.free_bytes = mbopt_memory_limit();
    session->base.busy_seeds = MBOPT_SEEDS_PER_THREAD * session->threads;
    describe(session, session->threads, "");
    *opened = &session->base;
    return MBOPT_OK;
}

static void end_cohorts(cpu_session *session)
{
    for (; session->group_count > 0; session->group_count--)
        mbopt_workspace_close(&session->groups[session->group_count - 1].workspace);
    free(session->groups);
    free(session->placements);
    free(session->paces);
    free(session->tasks);
}

static mbopt_status open_groups(cpu_session *session, const mbopt_cohort *cohort, int index,
                                int64_t all_seeds)
{
    const mbopt_grouping grouping =
        mbopt_grouping_choose(session->problem, cohort, all_seeds, session->threads);
    const int count = cohort->seeds * grouping.groups_per_seed;
    session->placements[index] = (placement){session->group_count, count, -1};
    session->paces[index].chunk_steps = 1 + (int64_t)(MBOPT_CHUNK_SECONDS / grouping.step_seconds);
    for (int i = 0; i < count; i++, session->group_count++) {
        const mbopt_status status =
            mbopt_group_open(session->problem, cohort, &grouping, i, &session->options,
                             &session->groups[session->group_count]);
        if (status)
            return status;
    }
    return MBOPT_OK;
}

static mbopt_status cpu_start(mbopt_session *base, const mbopt_cohort *cohorts, int count)
{
    cpu_session *session = (cpu_session *)base;
    const mbopt_cohort_totals totals = mbopt_add_up_cohorts(cohorts, count);
    end_cohorts(session);
    session->groups = calloc(totals.runs + 1, sizeof *session->groups);
    session->tasks = calloc(totals.runs + 1, sizeof *session->tasks);
    session->placements = calloc(count + 1, sizeof *session->placements);
    base->paces = session->paces = calloc(count + 1, sizeof *session->paces);
    if (!session->groups || !session->tasks || !session->placements || !session->paces)
        return mbopt_fail(MBOPT_ERR_MEMORY, "no memory to start training");

    for (int i = 0; i < count; i++) {
        const mbopt_status status = open_groups(session, &cohorts[i], i, totals.seeds);
        if (status)
            return status;
    }
    for (int first = 0, length; first < count; first += length) {
        length = mbopt_convoy_length(session->problem, cohorts + first, count - first, totals.seeds,
                                     session->threads);
        for (int i = first; length > 1 && i < first + length; i++) {
            session->placements[i].leader = first;
            session->paces[i].follows = i > first;
        }
    }
    const mbopt_team_plan *team = &session->groups[0].team;
    base->engine = "simd";
    describe(session, team->size,
             team->sharing == MBOPT_SHARE_COLUMNS ? " by columns" : " by rows");
    return MBOPT_OK;
}

static int longest_first(const void *a, const void *b)
{
    const double left = ((const task *)a)->seconds, right = ((const task *)b)->seconds;
    return (left < right) - (left > right);
}

/* Runs the teams, one after another, and lists the rest of the work. Returns how many tasks. */
static int run_teams(const cpu_session *session, const mbopt_leg *legs, int count)
{
    int task_count = 0;
    for (int i = 0; i < count; i++) {
        const mbopt_leg *leg = &legs[i];
        const placement *place = &session->placements[leg->cohort];
        const bool rides = place->leader >= 0;
        const bool joins =
            rides && i > 0 && session->placements[legs[i - 1].cohort].leader == place->leader;
        for (int j = 0; j < place->group_count; j++) {
            mbopt_group *group = &session->groups[place->first_group + j];
            if (!mbopt_group_shed(group, leg)) /* never a rider, which has its seed's first run */
                continue;
            if (group->team.size > 1) {
                mbopt_group_run(group, leg);
                continue;
            }
            task *own = &session->tasks[joins ? task_count - place->group_count + j : task_count++];
            if (!joins)
                *own = (task){.rides = rides};
            own->groups[own->count] = group;
            own->legs[own->count++] = leg;
            own->seconds +=
                (double)(leg->stops[leg->stop_count - 1] - leg->first) * group->team.step_seconds;
        }
    }
    return task_count;
}

/* Each thread takes the longest task that is left. */
static mbopt_status cpu_run(mbopt_session *base, mbopt_leg *legs, int count)
{
    const cpu_session *session = (cpu_session *)base;
    const int task_count = run_teams(session, legs, count);
    qsort(session->tasks, task_count, sizeof *session->tasks, longest_first);
#pragma omp parallel for schedule(dynamic) num_threads(session->threads) if (task_count > 1)
    for (int i = 0; i < task_count; i++) {
        const task *own = &session->tasks[i];
        if (own->rides)
            mbopt_convoy_run(own->groups, own->legs, own->count);
        else
            mbopt_group_run(own->groups[0], own->legs[0]);
    }
    for (mbopt_leg *leg = legs; leg < legs + count; leg++) {
        const placement *place = &session->placements[leg->cohort];
        leg->finite = true;
        for (int j = 0; !leg->snapshots && j < place->group_count; j++)
            leg->finite &= mbopt_group_is_finite(&session->groups[place->first_group + j]);
    }
    return MBOPT_OK;
}

static mbopt_status move_state(const cpu_session *session, const mbopt_state *state, bool loads)
{
    const mbopt_cpu_model *model = &session->groups[0].workspace.model;
    const int64_t size = session->problem->rows.features + 1;
    float *const theirs[] = {state->weights, state->velocity, state->squares};
    float *const ours[] = {model->weights, model->velocity, model->squares};
    for (int i = 0; i < 3; i++) {
        if (theirs[i] && loads)
            mbopt_copy_weights(session->problem, ours[i], model->width, theirs[i], size);
        else if (theirs[i])
            mbopt_copy_weights(session->problem, theirs[i], size, ours[i], model->width);
    }
    return MBOPT_OK;
}

static mbopt_status cpu_load(mbopt_session *base, const mbopt_state *state)
{
    return move_state((cpu_session *)base, state, true);
}

static mbopt_status cpu_fetch(mbopt_session *base, const mbopt_state *state)
{
    return move_state((cpu_session *)base, state, false);
}

static void score_runs(const mbopt_workspace *scorer, const float *weights, int runs,
                       double *losses)
{
    mbopt_cpu_model model = scorer->model;
    model.problem.outputs = runs * model.run_outputs;
    mbopt_copy_weights(&model.problem, model.weights, model.width, weights,
                       model.problem.rows.features + 1);
#pragma omp parallel for num_threads(scorer->threads)
    for (int thread = 0; thread < scorer->threads; thread++)
        scorer->kernels->loss_sums(&model, &scorer->scratch[thread],
                                   mbopt_share_start(scorer, thread),
                                   mbopt_share_start(scorer, thread + 1));
    mbopt_mean_run_sums(scorer, 0, runs, losses);
}

/* The rows are read once for as many runs as the cache holds. */
static mbopt_status cpu_mean_losses(mbopt_session *base, const float *weights, int64_t count,
                                    double *losses)
{
    cpu_session *session = (cpu_session *)base;
    const int64_t passes = mbopt_ceil_div(count, mbopt_runs_in_cache(session->problem, 1));
    const int each = (int)mbopt_ceil_div(count, passes);
    if (each > session->scorer_runs) {
        mbopt_workspace_close(&session->scorer);
        const mbopt_status status =
            mbopt_workspace_open(session->problem, each, &session->options, 0, &session->scorer);
        session->scorer_runs = status ? 0 : each;
        if (status)
            return status;
    }
    for (int64_t first = 0; first < count; first += each)
        score_runs(&session->scorer, weights + first * mbopt_weight_count(session->problem),
                   (int)mbopt_min(each, count - first), losses + first);
    return MBOPT_OK;
}

static mbopt_status cpu_gradients(mbopt_session *base, const mbopt_pass *pass)
{
    cpu_session *session = (cpu_session *)base;
    const mbopt_problem *problem = session->problem;
    mbopt_workspace *grader = &session->grader;
    mbopt_cpu_model *model = &grader->model;
    if (!grader->pool.pages || model->problem.outputs != pass->count * problem->outputs) {
        mbopt_problem alone = *problem; /* or it would make room to list all the rows */
        alone.ranks = NULL;
        mbopt_workspace_close(grader);
        const mbopt_status status = mbopt_workspace_open(&alone, pass->count, &session->options,
                                                         problem->rows.count, grader);
        if (status)
            return status;
    }
    const int64_t size = problem->rows.features + 1;
    model->problem.delta = mbopt_pass_delta(pass, problem->delta);
    mbopt_copy_weights(&model->problem, model->weights, model->width, pass->weights, size);
    mbopt_sum_gradients(grader, pass->second_moments);
    mbopt_mean_run_sums(grader, 0, pass->count, pass->losses);
    if (pass->second_moments)
        mbopt_mean_run_sums(grader, pass->count, pass->count, pass->second_moments);
    for (int k = 0; k < model->problem.outputs; k++)
        for (int64_t j = 0; j < size; j++)
            pass->gradients[k * size + j] = mbopt_mean_gradient(grader, k * model->width + j);
    return MBOPT_OK;
}

static void cpu_close(mbopt_session *base)
{
    cpu_session *session = (cpu_session *)base;
    end_cohorts(session);
    mbopt_workspace_close(&session->scorer);
    mbopt_workspace_close(&session->grader);
    free(session);
}

const mbopt_backend mbopt_cpu_backend = {
    .device = "cpu",
    .open = cpu_open,
    .start = cpu_start,
    .run = cpu_run,
    .load = cpu_load,
    .fetch = cpu_fetch,
    .mean_losses = cpu_mean_losses,
    .gradients = cpu_gradients,
    .close = cpu_close,
};

void mbopt_cpu_describe(mbopt_device_info *info)
{
    snprintf(info->name, sizeof info->name, "%s", mbopt_cpu_kernels_for(MBOPT_SIMD_AUTO)->name);
    info->processors = omp_get_num_procs();
    info->capability = 0;
    info->memory = mbopt_memory_limit();
}
