#include "train/objective.h"

#include "math/loss.h"

static double loss_at_zero(const mbopt_problem *problem, int64_t row)
{
    const float zero = 0.0f;
    return mbopt_row_loss(problem->loss, problem->delta, &zero, 0, problem->outputs,
                          problem->targets[row]);
}

/* At zero weights, every row of a classifier has the same loss. */
double mbopt_objective_at_zero(const mbopt_problem *problem)
{
    if (mbopt_loss_classifies(problem->loss))
        return loss_at_zero(problem, 0);
    if (problem->ranks)
        return problem->all_at_zero;
    double sum = 0.0;
    for (int64_t i = 0; i < problem->rows.count; i++)
        sum += mbopt_row_weight(problem, i) * loss_at_zero(problem, i);
    return sum / (double)problem->rows.count;
}

double mbopt_mean_squared_target(const mbopt_problem *problem)
{
    if (problem->ranks)
        return problem->all_squared_targets;
    double sum = 0.0;
    for (int64_t i = 0; i < problem->rows.count; i++)
        sum += (double)problem->targets[i] * problem->targets[i];
    return sum / (double)problem->rows.count;
}

/* It is not finite if any weight is not, the intercepts included. */
double mbopt_penalty(const mbopt_problem *problem, const float *weights, double l2, double l1)
{
    const int64_t features = problem->rows.features;
    double squares = 0.0, sizes = 0.0;
    for (int k = 0; k < problem->outputs; k++, weights += features + 1) {
#pragma omp simd reduction(+ : squares, sizes)
        for (int64_t j = 0; j < features; j++) {
            squares += (double)weights[j] * weights[j];
            sizes += fabsf(weights[j]);
        }
        squares += 0.0 * weights[features];
    }
    return 0.5 * l2 * squares + l1 * sizes;
}
