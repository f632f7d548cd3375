#include "cpu/sparse/group.h"

#include <omp.h>
#include <stdlib.h>

#include "core/error.h"
#include "cpu/sparse/state.h"

static float *carve_floats(mbopt_pool *pool, int64_t count)
{
    return mbopt_carve(pool, count, sizeof(float));
}

static mbopt_lines carve_lines(mbopt_pool *pool, int64_t count, int pitch, mbopt_optimizer rule)
{
    mbopt_lines lines = {.weights = carve_floats(pool, count * pitch), .stride = pitch};
    lines.velocity =
        mbopt_rule_has_velocity(rule) ? carve_floats(pool, count * pitch) : lines.weights;
    lines.squares =
        mbopt_rule_has_squares(rule) ? carve_floats(pool, count * pitch) : lines.weights;
    return lines;
}

/* A feature's weights and state lie side by side, so that borrowing them reads one place. */
static void carve_records(mbopt_pool *pool, mbopt_sparse_model *model, mbopt_optimizer rule)
{
    const int64_t features = model->shape.problem.rows.features, pitch = model->pitch;
    const bool one = pitch == 1;
    const int64_t velocity = one || mbopt_rule_has_velocity(rule) ? pitch : 0;
    const int64_t squares = one || mbopt_rule_has_squares(rule) ? velocity + pitch : 0;
    const int64_t stride = one ? MBOPT_RECORD_FLOATS : mbopt_max(velocity, squares) + pitch;
    float *records = carve_floats(pool, features * stride);
    mbopt_mark *apart = mbopt_carve(pool, one ? 0 : features, sizeof *apart);
    if (!records)
        return;
    model->all = (mbopt_lines){records, records + velocity, records + squares, stride};
    model->marks = one ? (mbopt_mark *)records + MBOPT_RECORD_FLOATS - 1 : apart;
    model->mark_stride = one ? stride : 1;
}

static void carve_loans(mbopt_pool *pool, const mbopt_sparse_model *model,
                        const mbopt_sampler *sampler, mbopt_sparse_scratch *scratch)
{
    const mbopt_problem *problem = &model->shape.problem;
    const int64_t longest = problem->longest_row, rows = sampler->batch_size;
    const int64_t slots = mbopt_min(problem->rows.features, rows * longest) + 1;
    scratch->borrowed = carve_lines(pool, slots, model->pitch, MBOPT_OPTIMIZER_ADAM);
    scratch->features = mbopt_carve(pool, slots, sizeof *scratch->features);
    scratch->marks = mbopt_carve(pool, slots, sizeof *scratch->marks);
    scratch->slots =
        mbopt_carve(pool, mbopt_min(rows, MBOPT_MAX_TILE_ROWS) * longest, sizeof(int32_t));
    scratch->sums = carve_floats(pool, slots * model->pitch);
    scratch->long_sums =
        mbopt_carve(pool, rows > model->short_rows ? slots * model->pitch : 0, sizeof(double));
    const int64_t window = model->upkeep == MBOPT_UPKEEP_DRIFT ? 1 << model->levels : 0;
    scratch->drifts = mbopt_carve(pool, window * model->levels, sizeof *scratch->drifts);
    scratch->rate_factors = carve_floats(pool, window);
    const int64_t ranks = problem->ranks ? problem->ranks->seat.count : 0;
    scratch->letters = mbopt_carve(pool, mbopt_min(ranks * slots, rows * longest),
                                   (1 + model->pitch) * sizeof(float));
    scratch->letter_starts = mbopt_carve(pool, ranks + 1, sizeof *scratch->letter_starts);
}

static void lay_out(mbopt_sparse_group *group)
{
    enum { TILE = MBOPT_MAX_TILE_ROWS };
    mbopt_pool *pool = &group->pool;
    mbopt_sparse_model *model = &group->model;
    const mbopt_sampler *sampler = &group->place.method.sampler;
    const int64_t features = model->shape.problem.rows.features;
    const int pitch = model->pitch;
    const bool scaled = model->upkeep == MBOPT_UPKEEP_SCALED;
    const bool every = model->upkeep == MBOPT_UPKEEP_EVERY;
    group->bounds = mbopt_carve(pool, group->team_size + 1, sizeof *group->bounds);
    group->scratch = mbopt_carve(pool, group->team_size, sizeof *group->scratch);
    group->arrivals = mbopt_carve(pool, group->team_size, sizeof *group->arrivals);
    model->rates = carve_floats(pool, pitch);
    model->penalties = carve_floats(pool, pitch);
    if (scaled || every)
        model->all = carve_lines(pool, features, pitch, group->place.method.rule.kind);
    else
        carve_records(pool, model, group->place.method.rule.kind);
    model->sums = carve_floats(pool, every ? features * pitch : 0);
    model->long_sums =
        mbopt_carve(pool, every && sampler->batch_size > model->short_rows ? features * pitch : 0,
                    sizeof(double));

    if (group->place.method.anchor_period) {
        const mbopt_problem *problem = &model->shape.problem;
        const int64_t size = mbopt_weight_count(problem);
        model->shape.anchors = carve_floats(pool, problem->rows.count * problem->outputs);
        group->snapshot = carve_floats(pool, size);
        group->full_gradient = carve_floats(pool, size);
        group->means = mbopt_carve(pool, size + group->place.runs, sizeof(double));
    }

    const int64_t held = scaled ? sampler->batch_size : TILE;
    for (int member = 0; member < group->team_size; member++) {
        mbopt_sparse_scratch scratch = {.window = -1};
        scratch.spans = mbopt_carve(pool, held, sizeof *scratch.spans);
        scratch.lines = carve_floats(pool, held * pitch + TILE); /* slopes take whole vectors */
        scratch.own_rows =
            mbopt_carve(pool, mbopt_own_rows_room(&model->shape.problem, sampler->batch_size),
                        sizeof(mbopt_row_id));
        scratch.overlaps = carve_floats(pool, TILE);
        scratch.scores = carve_floats(pool, (int64_t)pitch * TILE);
        for (int turn = 0; turn < 2; turn++)
            scratch.posted[turn] = carve_floats(pool, (int64_t)(pitch + 1) * TILE);
        scratch.extras = carve_lines(pool, MBOPT_EXTRA_WEIGHTS, pitch, MBOPT_OPTIMIZER_ADAM);
        scratch.extra_sums =
            mbopt_carve(pool, (int64_t)MBOPT_EXTRA_WEIGHTS * pitch, sizeof(double));
        scratch.scales = mbopt_carve(pool, pitch, sizeof *scratch.scales);
        if (!scaled && !every)
            carve_loans(pool, model, sampler, &scratch);
        if (group->scratch)
            group->scratch[member] = scratch;
    }
}

static mbopt_status mark_rarities(const mbopt_sparse_model *model, const mbopt_sampler *sampler)
{
    const int64_t features = model->shape.problem.rows.features;
    double *rarities = malloc(features * sizeof *rarities);
    if (!rarities)
        return mbopt_fail(MBOPT_ERR_MEMORY, "no memory to start training");
    const mbopt_status status = mbopt_find_rarities(&model->shape.problem, sampler, rarities);
    for (int64_t j = 0; !status && j < features; j++)
        model->marks[j * model->mark_stride].rarity = (float)rarities[j];
    free(rarities);
    return status;
}

mbopt_status mbopt_sparse_group_open(const mbopt_problem *problem, const mbopt_cohort *cohort,
                                     const mbopt_sparse_grouping *grouping, int index,
                                     const mbopt_cpu_kernels *kernels, mbopt_sparse_group *group)
{
    const mbopt_group_place place = mbopt_group_place_of(cohort, grouping->groups_per_seed, index);
    *group = (mbopt_sparse_group){
        .kernels = kernels->sparse,
        .model = mbopt_sparse_shape(problem, place.runs, kernels->lanes),
        .place = place,
        .team_size = grouping->team_size,
        .passes = {problem, kernels, .most_threads = grouping->team_size},
    };
    mbopt_sparse_model *model = &group->model;
    model->upkeep = grouping->upkeep;
    model->offsets = model->upkeep == MBOPT_UPKEEP_LAZY ? NULL : problem->offsets;
    model->extra_count = model->offsets ? MBOPT_EXTRA_WEIGHTS : 1;
    model->levels = mbopt_drift_levels(problem, &cohort->method.sampler);
    lay_out(group);
    mbopt_status status = mbopt_pool_allocate(&group->pool, &model->shape.problem);
    if (!status && cohort->method.anchor_period)
        status = mbopt_sparse_passes_reserve(&group->passes, place.runs);
    if (status)
        return status;
    lay_out(group);

    for (int k = 0; k < model->shape.problem.outputs; k++) {
        model->rates[k] = cohort->tunings[place.first_tuning + k / problem->outputs].lr;
        model->penalties[k] = cohort->tunings[place.first_tuning + k / problem->outputs].l2;
    }
    for (int k = 0; k < model->pitch; k++)
        group->scratch->scales[k] = 1.0;
    mbopt_sparse_share_features(model, &group->place.method, group->team_size, group->bounds);
    return model->upkeep == MBOPT_UPKEEP_LAZY && cohort->method.lazy
               ? mark_rarities(model, &group->place.method.sampler)
               : MBOPT_OK;
}

void mbopt_sparse_group_close(mbopt_sparse_group *group)
{
    mbopt_pool_free(&group->pool);
    mbopt_pool_free(&group->passes.pool);
}

/* Weights that drift must catch up before the gradient that they drift by is replaced. */
static void set_anchors(mbopt_sparse_group *group)
{
    const mbopt_sparse_model *model = &group->model;
    const int64_t size = mbopt_weight_count(&model->shape.problem);
    mbopt_sparse_fetch(group, &(mbopt_state){.weights = group->snapshot});
    group->passes.model.shape.anchors = model->shape.anchors;
    mbopt_sparse_pass(&group->passes, &(mbopt_pass){group->snapshot, group->place.runs, 0.0f,
                                                    group->means + size, group->means, NULL});
    for (int64_t i = 0; i < size; i++)
        group->full_gradient[i] = (float)group->means[i];
    mbopt_mean_amid_steps(&model->shape.problem, group->full_gradient, size);
    mbopt_sparse_load(group, &(mbopt_state){group->snapshot, group->full_gradient, NULL});
}

static void take_steps(mbopt_sparse_group *group, int64_t end)
{
    const mbopt_sparse_scratch *first = group->scratch;
    const size_t pitch = group->model.pitch, bytes = MBOPT_EXTRA_WEIGHTS * pitch * sizeof(float);
    for (const mbopt_sparse_scratch *other = first + 1; other < first + group->team_size; other++) {
        memcpy(other->extras.weights, first->extras.weights, bytes);
        memcpy(other->extras.velocity, first->extras.velocity, bytes);
        memcpy(other->extras.squares, first->extras.squares, bytes);
        memcpy(other->scales, first->scales, pitch * sizeof *first->scales);
    }
    memset(group->arrivals, 0, group->team_size * sizeof *group->arrivals);
#pragma omp parallel num_threads(group->team_size) if (group->team_size > 1)
    {
        const int size = omp_get_num_threads(); /* fewer, inside a caller's own parallel region */
        const int member = omp_get_thread_num();
        const mbopt_sparse_team team = {size,
                                        member,
                                        group->bounds[member * group->team_size / size],
                                        group->bounds[(member + 1) * group->team_size / size],
                                        group->scratch,
                                        group->arrivals};
        group->kernels->steps(&group->model, &group->place.method, &team, group->steps,
                              end - group->steps);
    }
    group->steps = end;
}

bool mbopt_sparse_group_run(mbopt_sparse_group *group, const mbopt_leg *leg)
{
    const mbopt_cpu_model *shape = &group->model.shape;
    const int64_t run_size = shape->run_outputs * (shape->problem.rows.features + 1);
    group->steps = leg->first;
    for (int stop = 0; stop < leg->stop_count; stop++) {
        while (group->steps < leg->stops[stop]) {
            if (mbopt_anchors_at(&group->place.method, group->steps))
                set_anchors(group);
            take_steps(group,
                       mbopt_next_anchoring(&group->place.method, group->steps, leg->stops[stop]));
        }
        if (leg->snapshots)
            mbopt_sparse_fetch(group, &(mbopt_state){.weights = mbopt_group_snapshot(
                                                         &group->place, leg, stop, run_size)});
    }
    return leg->snapshots || mbopt_sparse_is_finite(group);
}
