#include "cpu/sparse/pending.h"

MBOPT_INLINE void move(float *ours, float *theirs, bool loads)
{
    *(loads ? ours : theirs) = *(loads ? theirs : ours);
}

static void move_numbers(const mbopt_sparse_group *group, const mbopt_pending *pending, bool loads)
{
    const mbopt_sparse_model *model = &group->model;
    const mbopt_lines *extras = &group->scratch->extras;
    const int64_t features = model->shape.problem.rows.features, outputs = model->shape.run_outputs;
    float *const lines[] = {model->all.weights, model->all.velocity, model->all.squares};
    float *const extra_lines[] = {extras->weights, extras->velocity, extras->squares};
    float *theirs = pending->extras;
    for (int array = 0; array < MBOPT_STATE_ARRAYS; array++) {
        for (int64_t j = 0; pending->lines[array] && j < features; j++)
            for (int64_t k = 0; k < outputs; k++)
                move(lines[array] + j * model->all.stride + k,
                     pending->lines[array] + j * outputs + k, loads);
        for (int64_t extra = 0; extra < MBOPT_EXTRA_WEIGHTS; extra++)
            for (int64_t k = 0; k < outputs; k++)
                move(extra_lines[array] + extra * model->pitch + k, theirs++, loads);
    }
}

void mbopt_sparse_fetch_pending(const mbopt_sparse_group *group, mbopt_pending *pending)
{
    const mbopt_sparse_model *model = &group->model;
    move_numbers(group, pending, false);
    pending->scale = group->scratch->scales[0];
    for (int64_t j = 0; pending->marks && j < model->shape.problem.rows.features; j++)
        pending->marks[j] = model->marks[j * model->mark_stride].bits;
}

void mbopt_sparse_seek(mbopt_sparse_group *group, int64_t step, const mbopt_pending *pending)
{
    const mbopt_sparse_model *model = &group->model;
    const int64_t features = model->shape.problem.rows.features;
    group->steps = step;
    if (pending)
        move_numbers(group, pending, true);
    for (int k = 0; pending && k < model->shape.run_outputs; k++)
        group->scratch->scales[k] = pending->scale;
    if (model->upkeep != MBOPT_UPKEEP_DRIFT)
        return;
    const int32_t now = (int32_t)(step % (INT64_C(1) << model->levels));
    for (int64_t j = 0; j < features; j++)
        model->marks[j * model->mark_stride].bits = pending ? pending->marks[j] : now;
    const mbopt_sparse_team alone = {1, 0, 0, features, group->scratch, group->arrivals};
    group->kernels->steps(model, &group->place.method, &alone, step, 0);
}
