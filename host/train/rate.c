#include "train/rate.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "cpu/cpu.h"
#include "data/card_rows.h"
#include "math/draw.h"
#include "math/loss.h"
#include "train/objective.h"
#include "train/sparse_rows.h"

enum { SAMPLE_ROWS = 256, POWER_ITERATIONS = 6 };

/* What an entry counts as, before any offsets. */
static double scaled_entry(const mbopt_problem *problem, int64_t row, int64_t e)
{
    const double value = mbopt_entry_value(&problem->rows, row, e);
    return problem->rows.starts ? value : (value - problem->shift[e]) * problem->scale[e];
}

/* This rank's members of a sample of the rows, and a score for each. */
typedef struct {
    mbopt_problem problem;
    int count;
    mbopt_row_id ids[SAMPLE_ROWS];
    double scores[SAMPLE_ROWS];
} row_sample;

/* Takes the scores to the direction that the rows sum to under them, and back, and gives their sum
 * of squares. `direction` is zero before and after, so that it costs only the rows' entries. The
 * part along the offsets is kept apart: it is minus the sum of the scores. */
static mbopt_status iterate_once(row_sample *sample, double *direction, double *gain)
{
    const mbopt_problem *problem = &sample->problem;
    const mbopt_rows *rows = &problem->rows;
    const mbopt_row_id *ids = sample->ids;
    double *scores = sample->scores, *total = direction + rows->features, *overlap = total + 1;
    double overlaps[SAMPLE_ROWS] = {0}, sums[2] = {0}, *length = sums, *squares = sums + 1;
    *total = *overlap = 0.0;
    for (int i = 0; i < sample->count; i++) {
        for (int64_t e = 0; e < mbopt_row_length(rows, ids[i]); e++) {
            const int64_t j = mbopt_entry_column(rows, ids[i], e);
            const double x = scaled_entry(problem, ids[i], e);
            direction[j] += scores[i] * x;
            overlaps[i] += problem->offsets ? x * problem->offsets[j] : 0.0;
        }
        *total += scores[i];
        *overlap += scores[i] * overlaps[i];
    }
    mbopt_status status =
        mbopt_ranks_reduce(problem->ranks, MBOPT_ADD_DOUBLES, direction, rows->features + 2);
    for (int i = 0; i < sample->count; i++) {
        double score =
            *total * (problem->intercept + problem->offset_squares - overlaps[i]) - *overlap;
        for (int64_t e = 0; e < mbopt_row_length(rows, ids[i]); e++)
            score +=
                direction[mbopt_entry_column(rows, ids[i], e)] * scaled_entry(problem, ids[i], e);
        *length += scores[i] * score;
        *squares += score * score;
        scores[i] = score;
    }
    if (!status)
        status = mbopt_ranks_reduce(problem->ranks, MBOPT_ADD_DOUBLES, sums, 2);
    for (int i = 0; i < sample->count; i++) {
        scores[i] /= *length > 0.0 ? sqrt(*length) : 1.0;
        for (int64_t e = 0; e < mbopt_row_length(rows, ids[i]); e++)
            direction[mbopt_entry_column(rows, ids[i], e)] = 0.0;
    }
    if (problem->ranks)
        memset(direction, 0, rows->features * sizeof *direction);
    *gain = *length > 0.0 ? *squares / *length : 0.0;
    return status;
}

/* The top eigenvalue of the mean of x x^T over a sample of the rows, by power iteration. */
static mbopt_status top_eigenvalue(const mbopt_problem *problem, double *eigenvalue)
{
    const int64_t rows = mbopt_all_rows(problem), count = mbopt_min(rows, SAMPLE_ROWS);
    const mbopt_sampler order = mbopt_sampler_make(MBOPT_SAMPLING_SUBSET, 0, rows, count, false);
    const mbopt_random key = mbopt_philox(0, 0);
    row_sample sample = {*problem, .count = 0};
    for (int64_t i = 0; i < count; i++) {
        sample.ids[sample.count] = mbopt_draw(&order, &key, i) - problem->first_row;
        /* Random at first, so as to have a part along every direction. */
        sample.scores[sample.count] = mbopt_philox(0, i).word[0] * 0x1p-32;
        sample.count += sample.ids[sample.count] < problem->rows.count;
    }
    double *direction = calloc(problem->rows.features + 2, sizeof *direction);
    if (!direction)
        return mbopt_fail(MBOPT_ERR_MEMORY, "no memory to derive a rate");
    mbopt_row_view view;
    mbopt_status status = mbopt_view_rows(&problem->rows, sample.ids, sample.count, &view);
    sample.problem.rows = view.rows;
    *eigenvalue = 0.0;
    for (int round = 0; !status && round < POWER_ITERATIONS; round++)
        status = iterate_once(&sample, direction, eigenvalue);
    *eigenvalue /= (double)count;
    free(view.fetched);
    free(direction);
    return status;
}

static double curvature_bound(const mbopt_problem *problem)
{
#define CURVATURE(id, name, classifies, curvature) [MBOPT_LOSS_##id] = (curvature),
    static const double bounds[] = {MBOPT_LOSSES(CURVATURE)};
#undef CURVATURE
    return mbopt_loss_is_softmax(problem->loss, problem->outputs) ? 0.5 : bounds[problem->loss];
}

/* The variance of a batch's mean, as a share of one row's. */
static double noise_share(const mbopt_sampler *sampler, int64_t batch_size)
{
    const double m = (double)sampler->rows, b = (double)batch_size;
    if (sampler->kind == MBOPT_SAMPLING_REPLACE)
        return 1.0 / b;
    return batch_size == sampler->rows ? 0.0 : (m - b) / (b * (m - 1.0));
}

/* The rate times the curvature that full batches can take: a share of where the rule turns
 * unstable. Heavy ball rings long before that, so its share is smaller. A `forgiving` run can
 * exceed it. */
static double stable_reach(const mbopt_options *options, bool forgiving)
{
    const double beta = mbopt_rule_has_momentum(options->optimizer) ? options->beta1 : 0.0;
    if (options->optimizer == MBOPT_OPTIMIZER_NESTEROV)
        return (forgiving ? 3.75 : 1.5) * (1.0 + beta) / (1.0 + 2.0 * beta);
    return forgiving ? 3.75 - beta : 1.5 + 0.5 * beta;
}

/* The expected smoothness runs from the largest row's at batch size 1 to the whole objective's at a
 * full batch (Gower et al. 2019). Momentum magnifies only the noisy part. A rate that falls to zero
 * can start with more noise and, if the loss's slope is bounded, beyond its bound on the curvature.
 */
static mbopt_status plain_rate(const mbopt_problem *problem, const mbopt_method *method,
                               const mbopt_options *options, double largest_norm, double *rate)
{
    const mbopt_sampler *sampler = &method->sampler;
    const bool ends_at_zero = mbopt_schedule_ends_at_zero(method->timetable.kind);
    double eigenvalue;
    const mbopt_status status = top_eigenvalue(problem, &eigenvalue);
    if (status)
        return status;
    const double share = noise_share(sampler, sampler->batch_size);
    /* A short last batch comes once an epoch, so it need only not push the weights outwards. */
    const int64_t last = mbopt_batch_at(sampler, sampler->steps_per_pass - 1).count;
    const double noisy = fmax(share, noise_share(sampler, last) / 4.0) * largest_norm;
    const double rest = mbopt_rule_has_momentum(options->optimizer) ? 1.0 - options->beta1 : 1.0;
    const double reach =
        stable_reach(options, ends_at_zero && problem->loss == MBOPT_LOSS_LOGISTIC);
    const double noisy_reach = ends_at_zero || method->anchor_period ? 1.0 : 0.5;
    const double inverse = curvature_bound(problem) *
                               ((1.0 - share) * eigenvalue / reach + noisy / (rest * noisy_reach)) +
                           2.0 * options->l2;
    *rate = inverse > 0.0 ? 1.0 / inverse : 1.0;
    if (options->optimizer == MBOPT_OPTIMIZER_MOMENTUM_EMA)
        *rate /= rest;
    return MBOPT_OK;
}

double mbopt_score_size(const mbopt_problem *problem)
{
    if (mbopt_loss_classifies(problem->loss))
        return 1.0;
    const double mean = mbopt_mean_squared_target(problem);
    return mean > 0.0 ? sqrt(mean) : 1.0;
}

/* These rules move every weight by about the rate, whatever the gradient's size, so a score moves
 * by about the rate times |x|. Larger batches, being less noisy, can afford more. */
static double adaptive_rate(const mbopt_problem *problem, const mbopt_method *method,
                            const mbopt_options *options, double mean_norm)
{
    static const double RMSPROP_TRAVEL = 250.0;
    double reach = 0.008 * pow(fmin((double)method->sampler.batch_size, 1024.0), 0.6);
    if (options->optimizer == MBOPT_OPTIMIZER_ADAGRAD)
        reach = 1.0; /* its own steps shrink as 1 / sqrt(k) */
    /* It has no velocity to smooth its steps, and so short a memory that small batches lead it to a
     * point beside the optimum: it does best if it is given no more steps than it needs. */
    if (options->optimizer == MBOPT_OPTIMIZER_RMSPROP)
        reach = fmin(reach / 2.0, RMSPROP_TRAVEL / (1.0 + (double)method->timetable.planned_steps));
    return reach * mbopt_score_size(problem) / (mean_norm > 0.0 ? sqrt(mean_norm) : 1.0);
}

static mbopt_status squared_norms(const mbopt_problem *problem, const mbopt_options *options,
                                  double *mean, double *largest)
{
    if (problem->rows.on_card)
        return mbopt_card()->squared_norms(problem, mean, largest);
    if (!problem->rows.starts)
        return mbopt_cpu_squared_norms(problem, options, mean, largest);
    *mean = *largest = 0.0;
    for (int64_t i = 0; i < problem->rows.count; i++) {
        const double squared =
            mbopt_row_weight(problem, i) * mbopt_sparse_squared_length(problem, i);
        *mean += squared;
        *largest = squared > *largest ? squared : *largest;
    }
    *mean /= (double)problem->rows.count;
    return MBOPT_OK;
}

mbopt_status mbopt_derive_rate(const mbopt_problem *problem, const mbopt_method *method,
                               const mbopt_options *options, double *rate)
{
    double mean_norm, largest_norm;
    mbopt_status status = squared_norms(problem, options, &mean_norm, &largest_norm);
    if (!status)
        status = mbopt_mean_of_ranks(problem, &mean_norm, 1);
    if (!status)
        status = mbopt_ranks_reduce(problem->ranks, MBOPT_MAX_DOUBLES, &largest_norm, 1);
    if (status)
        return status;
    if (!(largest_norm <= FLT_MAX))
        return mbopt_fail(MBOPT_ERR_DATA,
                          "the features are too large to train on unscaled; use --scale range");
    if (!mbopt_rule_has_squares(options->optimizer))
        return plain_rate(problem, method, options, largest_norm, rate);
    *rate = adaptive_rate(problem, method, options, mean_norm);
    return MBOPT_OK;
}
