/* Plain SG at batch size 1, for one output on one thread. A step is a chain of latencies, which
 * would double if its numbers went through memory as they do in the general loop. */
#pragma once

#include "cpu/simd/queue.h"
#include "cpu/simd/sparse/rows.h"

static void fold_scales(const mbopt_sparse_model *model, const mbopt_sparse_team *team,
                        double *scales)
{
    const int pitch = model->pitch;
    for (int64_t j = team->first_feature; j < team->end_feature; j++)
        for (int k = 0; k < pitch; k++)
            model->all.weights[j * pitch + k] =
                (float)(model->all.weights[j * pitch + k] * scales[k]);
    for (int k = 0; k < pitch; k++)
        scales[k] = 1.0;
}

static bool has_single_steps(const mbopt_sparse_model *model, const mbopt_method *method,
                             const mbopt_sparse_team *team)
{
    return model->upkeep == MBOPT_UPKEEP_SCALED && model->lanes == 1 && !model->offsets &&
           team->size == 1 && method->sampler.batch_size == 1;
}

static void take_single_steps(const mbopt_sparse_model *model, const mbopt_method *method,
                              const mbopt_sparse_team *team, int64_t first, int64_t count)
{
    const mbopt_problem problem = model->shape.problem;
    const mbopt_tuning tuning = {model->rates[0], model->penalties[0]};
    const bool brief = model->has_brief_rows;
    const float bias = problem.intercept;
    float *weights = model->all.weights, intercept = team->scratch->extras.weights[MBOPT_INTERCEPT];
    double scale = team->scratch->scales[0];
    row_queue queue = queue_start(&method->sampler, 0, 1, first);
    for (int64_t number = first; number < first + count; number++) {
        const mbopt_row_id *id = queue_take(&queue, 1);
        ask_for_later_rows(&problem, id);
        const mbopt_span row = whole_row(&problem.rows, *id);
        const mbopt_step step = mbopt_step_at(&method->timetable, number, 1);
        const float y = mbopt_output_target(problem.loss, problem.targets[*id], 0, 1);
        const float rate = tuning.lr * step.rate_factor * mbopt_row_weight(&problem, *id);
        const double next_scale = mbopt_scale_after(scale, tuning, &step);
        const bool folds = !mbopt_scale_is_safe(next_scale);
        const float factor = folds ? -rate : -rate / (float)next_scale;

        const float z = (float)scale * sparse_dot(brief, row, weights) + bias * intercept;
        const float slope = mbopt_loss_slope(problem.loss, z, y, problem.delta);
        scale = next_scale;
        if (folds) {
            fold_scales(model, team, &(double){scale});
            scale = 1.0;
        }
        intercept -= bias * rate * slope;
        spread_number(brief, row, factor * slope, weights);
    }
    team->scratch->extras.weights[MBOPT_INTERCEPT] = intercept;
    team->scratch->scales[0] = scale;
}
