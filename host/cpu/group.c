#include "cpu/group.h"

#include <omp.h>
#include <string.h>

#include "cpu/cpu.h"

static mbopt_grouping grouping_of(const mbopt_problem *problem, const mbopt_cohort *cohort,
                                  int64_t wanted_groups, int team_limit, int threads)
{
    const int groups = (int)mbopt_min(wanted_groups, cohort->tuning_count);
    const mbopt_problem wide =
        mbopt_side_by_side(problem, (int)mbopt_ceil_div(cohort->tuning_count, groups));
    const mbopt_team_plan team =
        mbopt_team_choose(&wide, cohort->method.sampler.batch_size, team_limit);
    const int64_t turns =
        mbopt_ceil_div((int64_t)groups * cohort->seeds, team.size == 1 ? threads : 1);
    return (mbopt_grouping){groups, team, (double)turns * team.step_seconds};
}

/* A thread to a group needs no meetings, so teams are only for cohorts with too few seeds. Even
 * then, while other cohorts could use the other threads, a team must waste almost nothing. */
mbopt_grouping mbopt_grouping_choose(const mbopt_problem *problem, const mbopt_cohort *cohort,
                                     int64_t all_seeds, int threads)
{
    enum { FLOATS_PER_WEIGHT = 4 }; /* itself, its gradient and the rule's state */
    const int64_t fewest =
        mbopt_ceil_div(cohort->tuning_count, mbopt_runs_in_cache(problem, FLOATS_PER_WEIGHT));
    const mbopt_grouping solo = grouping_of(
        problem, cohort, mbopt_max(fewest, mbopt_ceil_div(threads, all_seeds)), 1, threads);
    if (cohort->seeds >= threads)
        return solo;
    const mbopt_grouping teams = grouping_of(problem, cohort, fewest, threads, threads);
    const double packed = solo.team.step_seconds * solo.groups_per_seed * cohort->seeds / threads;
    const double rival = all_seeds > cohort->seeds ? 1.15 * packed : solo.step_seconds;
    return teams.step_seconds < rival ? teams : solo;
}

/* Smaller batches would leave blocks of rows part empty, and a rider has no float64 sums or
 * anchors. */
static bool can_ride(const mbopt_problem *problem, const mbopt_cohort *cohort, int64_t all_seeds,
                     int threads)
{
    const mbopt_sampler *sampler = &cohort->method.sampler;
    const mbopt_grouping grouping = mbopt_grouping_choose(problem, cohort, all_seeds, threads);
    return sampler->kind != MBOPT_SAMPLING_SUBSET && sampler->batch_size >= 4 &&
           sampler->batch_size <= MBOPT_SHORT_SUM_ROWS && grouping.groups_per_seed == 1 &&
           grouping.team.size == 1 && !cohort->method.anchor_period;
}

/* It must leave every thread a convoy, and keep its weights and gradients in the cache. */
int mbopt_convoy_length(const mbopt_problem *problem, const mbopt_cohort *cohorts, int count,
                        int64_t all_seeds, int threads)
{
    const mbopt_sampler *lead = &cohorts[0].method.sampler;
    int length = 0, runs = 0;
    for (; length < mbopt_min(mbopt_min(count, MBOPT_MOST_RIDERS), all_seeds / threads); length++) {
        const mbopt_cohort *cohort = &cohorts[length];
        runs += cohort->tuning_count;
        if (cohort->method.sampler.kind != lead->kind ||
            cohort->method.sampler.seed != lead->seed || cohort->seeds != cohorts[0].seeds ||
            runs > mbopt_runs_in_cache(problem, 2) ||
            !can_ride(problem, cohort, all_seeds, threads))
            break;
    }
    return (int)mbopt_max(length, 1);
}

double mbopt_cpu_step_seconds(const mbopt_problem *problem, const mbopt_cohort *cohort,
                              const mbopt_options *options)
{
    return mbopt_grouping_choose(problem, cohort, cohort->seeds, mbopt_cpu_thread_limit(options))
        .step_seconds;
}

mbopt_status mbopt_group_open(const mbopt_problem *problem, const mbopt_cohort *cohort,
                              const mbopt_grouping *grouping, int index,
                              const mbopt_options *options, mbopt_group *group)
{
    group->place = mbopt_group_place_of(cohort, grouping->groups_per_seed, index);
    const int64_t batch_size = cohort->method.sampler.batch_size;
    mbopt_options own = *options;
    own.threads = grouping->team.size;
    mbopt_status status =
        mbopt_workspace_open(problem, group->place.runs, &own, batch_size, &group->workspace);
    if (!status && cohort->method.anchor_period)
        status = mbopt_workspace_add_anchors(&group->workspace);
    if (status) {
        mbopt_workspace_close(&group->workspace);
        return status;
    }
    const mbopt_cpu_model *model = &group->workspace.model;
    for (int k = 0; k < model->problem.outputs; k++)
        model->tunings[k] = cohort->tunings[group->place.first_tuning + k / problem->outputs];

    group->team = mbopt_team_choose(&model->problem, batch_size, group->workspace.step_threads);

    return MBOPT_OK;
}

bool mbopt_group_shed(mbopt_group *group, const mbopt_leg *leg)
{
    const mbopt_group_place *place = &group->place;
    mbopt_cpu_model *model = &group->workspace.model;
    const int wanted = place->cohort_tunings - leg->spare_tunings - place->first_tuning;
    if (wanted > 0 && wanted < place->runs && !model->anchors) /* which are laid out by rows */
        model->problem.outputs = wanted * model->run_outputs;
    return wanted > 0;
}

static void take_steps(const mbopt_group *group, int64_t first, int64_t count)
{
    const mbopt_workspace *workspace = &group->workspace;
    mbopt_cpu_team team = {1, 0, MBOPT_SHARE_ROWS, workspace->scratch, workspace->arrivals};
    if (group->team.size == 1) {
        mbopt_member_steps(workspace, &group->place.method, &team, first, count);
        return;
    }
    memset(workspace->arrivals, 0, group->team.size * sizeof *workspace->arrivals);
#pragma omp parallel num_threads(group->team.size) firstprivate(team)
    {
        team.size = omp_get_num_threads(); /* fewer, inside a caller's own parallel region */
        team.member = omp_get_thread_num();
        team.sharing = mbopt_team_of(&workspace->model.problem,
                                     group->place.method.sampler.batch_size, team.size)
                           .sharing;
        mbopt_member_steps(workspace, &group->place.method, &team, first, count);
    }
}

static void take_snapshot(const mbopt_group *group, const mbopt_leg *leg, int stop)
{
    const mbopt_cpu_model *model = &group->workspace.model;
    const int64_t size = model->problem.rows.features + 1;

    if (leg->snapshots)
        mbopt_copy_weights(
            &model->problem,
            mbopt_group_snapshot(&group->place, leg, stop, model->run_outputs * size), size,
            model->weights, model->width);
}

static void set_anchors(const mbopt_workspace *workspace)
{
    const mbopt_cpu_model *model = &workspace->model;
    mbopt_sum_gradients(workspace, false);
    for (int64_t i = 0; i < model->problem.outputs * model->width; i++)
        model->velocity[i] = (float)mbopt_mean_gradient(workspace, i);
    mbopt_mean_amid_steps(&model->problem, model->velocity, model->problem.outputs * model->width);
}

void mbopt_group_run(const mbopt_group *group, const mbopt_leg *leg)
{
    const mbopt_method *method = &group->place.method;
    int64_t step = leg->first;
    for (int stop = 0; stop < leg->stop_count; stop++) {
        for (int64_t end; step < leg->stops[stop]; step = end) {
            if (mbopt_anchors_at(method, step))
                set_anchors(&group->workspace);
            end = mbopt_next_anchoring(method, step, leg->stops[stop]);
            take_steps(group, step, end - step);
        }
        take_snapshot(group, leg, stop);
    }
}

void mbopt_convoy_run(const mbopt_group *const *groups, const mbopt_leg *const *legs, int count)
{
    mbopt_rider riders[MBOPT_MOST_RIDERS];
    int stops_made[MBOPT_MOST_RIDERS] = {0};
    for (int i = 0; i < count; i++)
        riders[i] = (mbopt_rider){&groups[i]->workspace.model, groups[i]->workspace.scratch,
                                  &groups[i]->place.method,    legs[i]->first,
                                  legs[i]->stops[0],           0};
    for (int moving = count; moving > 0;) {
        groups[0]->workspace.kernels->ride(riders, count);
        for (int i = 0; i < count; i++) {
            if (riders[i].step < riders[i].stop || stops_made[i] == legs[i]->stop_count)
                continue;
            take_snapshot(groups[i], legs[i], stops_made[i]++);
            if (stops_made[i] < legs[i]->stop_count)
                riders[i].stop = legs[i]->stops[stops_made[i]];
            else
                moving--;
        }
    }
}

bool mbopt_group_is_finite(const mbopt_group *group)
{
    const mbopt_cpu_model *model = &group->workspace.model;
    int infinite = 0;
    for (int64_t j = 0; j < model->problem.outputs * model->width; j++)
        infinite |= !isfinite(model->weights[j]);
    return !infinite;
}
