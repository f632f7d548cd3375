#include "cpu/sparse/state.h"

#include "train/sparse_rows.h"

static int step_in_window(const mbopt_sparse_group *group)
{
    return (int)(group->steps & ((1 << group->model.levels) - 1));
}

static bool is_lifted(const mbopt_sparse_model *model)
{
    return model->offsets && model->upkeep != MBOPT_UPKEEP_EVERY;
}

/* Features `first` to `end` - 1 of output k. */
static void fetch_features(const mbopt_sparse_group *group, const mbopt_state *state, int k,
                           int64_t first, int64_t end)
{
    const mbopt_sparse_model *model = &group->model;
    const mbopt_sparse_scratch *scratch = group->scratch;
    const mbopt_lines all = model->all;
    const int64_t line = k * (model->shape.problem.rows.features + 1);
    const int now = step_in_window(group);
    const bool drifts = model->upkeep == MBOPT_UPKEEP_DRIFT, lifted = is_lifted(model);
    const bool adapts = mbopt_rule_has_squares(group->place.method.rule.kind);
    const float scale = (float)scratch->scales[k];
    const float lift = scratch->extras.weights[MBOPT_LIFT * model->pitch + k];
    const float lift_velocity = scratch->extras.velocity[MBOPT_LIFT * model->pitch + k];
    for (int64_t j = first; j < end; j++) {
        const int64_t i = j * all.stride + k;
        float w = all.weights[i] * scale, v = all.velocity[i], r = all.squares[i];
        const int reached = drifts ? model->marks[j * model->mark_stride].bits : now;
        if (reached != now)
            w = mbopt_drift_between(scratch->drifts, model->levels, reached, now, w,
                                    adapts ? &r : &v);
        if (lifted) {
            w += model->offsets[j] * lift;
            v += model->offsets[j] * lift_velocity;
        }
        state->weights[line + j] = w;
        if (state->velocity)
            state->velocity[line + j] = v;
        if (state->squares)
            state->squares[line + j] = r;
    }
}

void mbopt_sparse_fetch(const mbopt_sparse_group *group, const mbopt_state *state)
{
    const mbopt_problem *problem = &group->model.shape.problem;
    const int64_t features = problem->rows.features;
    for (int64_t first = 0; first < features; first += MBOPT_TRANSPOSED_LINES)
        for (int k = 0; k < problem->outputs; k++)
            fetch_features(group, state, k, first,
                           mbopt_min(first + MBOPT_TRANSPOSED_LINES, features));

    const mbopt_lines *extras = &group->scratch->extras;
    for (int64_t k = 0, i = features; k < problem->outputs; k++, i += features + 1) {
        double intercept = extras->weights[k];
        if (group->model.upkeep == MBOPT_UPKEEP_LAZY)
            intercept += mbopt_offset_score(problem, state->weights + i - features);
        state->weights[i] = (float)intercept;
        if (state->velocity)
            state->velocity[i] = extras->velocity[k];
        if (state->squares)
            state->squares[i] = extras->squares[k];
    }
}

static void load_array(const mbopt_sparse_model *model, const float *from, float *lines,
                       float *extras, bool is_linear)
{
    const mbopt_problem *problem = &model->shape.problem;
    const int64_t features = problem->rows.features;
    for (int k = 0; from && k < problem->outputs; k++, from += features + 1) {
        for (int64_t j = 0; j < features; j++)
            lines[j * model->all.stride + k] = from[j];
        extras[k] = from[features];
        if (is_linear)
            extras[MBOPT_OFFSET_SCORE * model->pitch + k] =
                (float)mbopt_offset_score(problem, from);
    }
}

void mbopt_sparse_load(const mbopt_sparse_group *group, const mbopt_state *state)
{
    const mbopt_sparse_model *model = &group->model;
    const mbopt_lines *extras = &group->scratch->extras;
    load_array(model, state->weights, model->all.weights, extras->weights, true);
    load_array(model, state->velocity, model->all.velocity, extras->velocity, true);
    load_array(model, state->squares, model->all.squares, extras->squares, false);
    for (int64_t j = 0;
         model->upkeep == MBOPT_UPKEEP_DRIFT && j < model->shape.problem.rows.features; j++)
        model->marks[j * model->mark_stride].bits = step_in_window(group);
    for (int k = 0; model->upkeep == MBOPT_UPKEEP_LAZY && k < model->pitch; k++)
        extras->weights[k] -= extras->weights[MBOPT_OFFSET_SCORE * model->pitch + k];
}

bool mbopt_sparse_is_finite(const mbopt_sparse_group *group)
{
    const mbopt_sparse_model *model = &group->model;
    const int outputs = model->shape.problem.outputs;
    int infinite = 0;
    for (int64_t j = 0; j < model->shape.problem.rows.features; j++)
        for (int k = 0; k < outputs; k++)
            infinite |= !isfinite(model->all.weights[j * model->all.stride + k]);
    for (int k = 0; k < outputs; k++)
        infinite |= !isfinite(group->scratch->extras.weights[k]);
    return !infinite;
}
