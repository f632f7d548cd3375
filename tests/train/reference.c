#include "train/reference.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "math/draw.h"
#include "support/harness.h"

table table_make(int64_t rows, int64_t features, int classes, uint64_t seed)
{
    table data = {rows,
                  features,
                  classes,
                  calloc(rows * features + 1, sizeof(float)),
                  calloc(rows, sizeof(float)),
                  NULL};
    for (int64_t i = 0; i < rows; i++) {
        const int64_t label = classes ? i % classes : i % 5;
        data.y[i] = (float)label + (classes ? 0.0f : (float)random_unit(&seed));
        for (int64_t j = 0; j < features; j++) {
            const double offset = j % 3 == 0 ? 2.0 : j % 7 == 1 ? -3.0 : -0.5;
            const double signal = (j + label) % 5 == 0 ? 0.5 : 0.0;
            data.x[i * features + j] =
                (float)((random_unit(&seed) + signal + offset) * (double)(1 + j % 4));
        }
    }
    return data;
}

void table_weigh(table *data, uint64_t seed)
{
    data->weights = calloc(data->rows, sizeof(float));
    for (int64_t i = 0; i < data->rows; i++)
        data->weights[i] = i % 7 == 3 ? 0.0f : (float)(6.0 * random_unit(&seed));
}

void table_free(table *data)
{
    free(data->x);
    free(data->y);
    free(data->weights);
}

static void find_scaling(const table *data, const mbopt_options *options, reference *fit)
{
    const double m = (double)data->rows;
    for (int64_t j = 0; j < data->features; j++) {
        double low = INFINITY, high = -INFINITY, mean = 0.0, variance = 0.0, size = 0.0;
        for (int64_t i = 0; i < data->rows; i++) {
            const double x = data->x[i * data->features + j];
            low = fmin(low, x);
            high = fmax(high, x);
            mean += x;
        }
        mean /= m;
        if (options->scale == MBOPT_SCALE_RANGE && !options->no_intercept)
            fit->shift[j] = low > 0.0 ? low : high < 0.0 ? high : 0.0;
        if (options->scale == MBOPT_SCALE_STANDARD && !options->no_intercept)
            fit->shift[j] = mean;
        for (int64_t i = 0; i < data->rows; i++) {
            const double x = data->x[i * data->features + j];
            variance += (x - mean) * (x - mean) / m;
            size = fmax(size, fabs(x - fit->shift[j]));
        }
        if (options->scale == MBOPT_SCALE_STANDARD)
            size = sqrt(variance);
        fit->size[j] = size > 0.0 && options->scale != MBOPT_SCALE_NONE ? size : 1.0;
    }
}

/* The loss of one output, whose score is replaced by its slope. */
static double output_loss(const mbopt_options *options, double y, double *z)
{
    const double margin = y * *z, residual = *z - y, delta = options->delta;
    switch (options->loss) {
    case MBOPT_LOSS_LOGISTIC:
        *z = -y * exp(-margin) / (1.0 + exp(-margin));
        return log(1.0 + exp(-margin));
    case MBOPT_LOSS_HINGE:
        *z = margin < 1.0 ? -y : 0.0;
        return fmax(0.0, 1.0 - margin);
    case MBOPT_LOSS_SQUARED_HINGE:
        *z = -2.0 * y * fmax(0.0, 1.0 - margin);
        return pow(fmax(0.0, 1.0 - margin), 2.0);
    default:
        if (options->loss == MBOPT_LOSS_HUBER && fabs(residual) > delta) {
            *z = copysign(delta, residual);
            return delta * fabs(residual) - delta * delta / 2.0;
        }
        *z = residual;
        return residual * residual / 2.0;
    }
}

/* Returns a row's weighted loss, and leaves its scaled values in `x` and its slopes in `z`. */
static double visit_row(const table *data, const mbopt_options *options, const reference *fit,
                        int64_t row, double *x, double *z)
{
    const int64_t d = data->features;
    const int label = (int)data->y[row];
    const double weight = data->weights ? data->weights[row] / fit->mean_weight : 1.0;
    for (int64_t j = 0; j < d; j++)
        x[j] = (data->x[row * d + j] - fit->shift[j]) / fit->size[j];
    x[d] = !options->no_intercept;
    double total = 0.0, loss = 0.0;
    for (int k = 0; k < fit->outputs; k++) {
        z[k] = 0.0;
        for (int64_t j = 0; j <= d; j++)
            z[k] += fit->weights[k * (d + 1) + j] * x[j];
        total += exp(z[k]);
    }
    for (int k = 0; k < fit->outputs; k++) {
        if (options->loss == MBOPT_LOSS_LOGISTIC && data->classes > 2) {
            loss += k == label ? log(total) - z[k] : 0.0;
            z[k] = exp(z[k]) / total - (k == label);
        } else {
            const double sign = label == (data->classes == 2 ? 1 : k) ? 1.0 : -1.0;
            loss += output_loss(options, data->classes ? sign : data->y[row], &z[k]);
        }
        z[k] *= weight;
    }
    return weight * loss;
}

static double rate_at(const mbopt_options *options, double k)
{
    const double through = k / (double)options->steps;
    switch (options->schedule) {
    case MBOPT_SCHEDULE_INV_SQRT:
        return options->lr / sqrt(k + 1.0);
    case MBOPT_SCHEDULE_LINEAR:
        return options->lr * (1.0 - through);
    case MBOPT_SCHEDULE_COSINE:
        return options->lr * (1.0 + cos(M_PI * through)) / 2.0;
    default:
        return options->lr;
    }
}

static double root(const mbopt_options *options, double r)
{
    return options->eps_place == MBOPT_EPS_INSIDE ? sqrt(r + options->eps) : sqrt(r) + options->eps;
}

/* What the rule adds to a weight. */
static double move(const mbopt_options *options, double k, double g, double *v, double *r)
{
    const double a = rate_at(options, k), beta1 = options->beta1, beta2 = options->beta2;
    const mbopt_optimizer rule = options->optimizer;
    if (rule == MBOPT_OPTIMIZER_SGD || rule == MBOPT_OPTIMIZER_SVRG)
        return -a * g;
    if (rule == MBOPT_OPTIMIZER_MOMENTUM || rule == MBOPT_OPTIMIZER_NESTEROV) {
        *v = beta1 * *v - a * g;
        return rule == MBOPT_OPTIMIZER_MOMENTUM ? *v : beta1 * *v - a * g;
    }
    *v = beta1 * *v + (1.0 - beta1) * g;
    if (rule == MBOPT_OPTIMIZER_MOMENTUM_EMA)
        return -a * *v;
    *r = rule == MBOPT_OPTIMIZER_ADAGRAD ? *r + g * g : beta2 * *r + (1.0 - beta2) * g * g;
    if (rule == MBOPT_OPTIMIZER_ADAGRAD || rule == MBOPT_OPTIMIZER_RMSPROP)
        return -a * g / root(options, *r);
    const double mean = options->no_debias_momentum ? *v : *v / (1.0 - pow(beta1, k + 1.0));
    return -a * mean / root(options, *r / (1.0 - pow(beta2, k + 1.0)));
}

static bool in_batch(const table *data, const mbopt_sampler *sampler, int64_t step, int64_t j)
{
    const mbopt_batch batch = mbopt_batch_at(sampler, step);
    const mbopt_random key = mbopt_philox(sampler->seed, batch.stream);
    bool found = false;
    for (int64_t i = 0; i < batch.count; i++)
        found |= data->x[mbopt_draw(sampler, &key, batch.first + i) * data->features + j] != 0.0f;
    return found;
}

/* Feature j's chance to be in a batch, over the steps of a pass. */
static double chance_of(const table *data, const mbopt_sampler *sampler, int64_t j)
{
    double without = 0.0, sum = 0.0;
    for (int64_t i = 0; i < data->rows; i++)
        without += data->x[i * data->features + j] == 0.0f;
    const int64_t steps = mbopt_sampler_has_passes(sampler) ? sampler->steps_per_pass : 1;
    for (int64_t step = 0; step < steps; step++) {
        double absent = 1.0;
        for (int64_t i = 0; i < mbopt_batch_at(sampler, step).count; i++) {
            const double gone = sampler->kind == MBOPT_SAMPLING_REPLACE ? 0.0 : (double)i;
            absent *= (without - gone) / ((double)data->rows - gone);
        }
        sum += sampler->kind == MBOPT_SAMPLING_CYCLIC ? in_batch(data, sampler, step, j)
                                                      : 1.0 - absent;
    }
    return sum / (double)steps;
}

/* What each column's penalty is multiplied by at this step; NaN if the step leaves it alone. */
static void weigh_columns(const table *data, const mbopt_options *options,
                          const mbopt_sampler *sampler, int64_t step, double *factors)
{
    const bool lazy = options->lazy && options->optimizer >= MBOPT_OPTIMIZER_ADAGRAD &&
                      options->optimizer <= MBOPT_OPTIMIZER_ADAMW;
    for (int64_t j = 0; j < data->features; j++)
        factors[j] = lazy ? NAN : 1.0;
    const mbopt_batch batch = mbopt_batch_at(sampler, step);
    const mbopt_random key = mbopt_philox(sampler->seed, batch.stream);
    for (int64_t i = 0; lazy && i < batch.count; i++) {
        const float *x = data->x + mbopt_draw(sampler, &key, batch.first + i) * data->features;
        for (int64_t j = 0; j < data->features; j++)
            if (x[j] != 0.0f && isnan(factors[j]))
                factors[j] = 1.0 / chance_of(data, sampler, j);
    }
    factors[data->features] = 0.0;
}

/* Soft-thresholds a weight that has just moved. */
static double threshold(const mbopt_options *options, double k, double l1, double w, double r)
{
    const mbopt_optimizer rule = options->optimizer;
    double rate = rate_at(options, k);
    if (rule == MBOPT_OPTIMIZER_MOMENTUM || rule == MBOPT_OPTIMIZER_NESTEROV)
        rate /= 1.0 - options->beta1;
    if (rule == MBOPT_OPTIMIZER_ADAGRAD || rule == MBOPT_OPTIMIZER_RMSPROP)
        rate /= root(options, r);
    if (rule == MBOPT_OPTIMIZER_ADAM || rule == MBOPT_OPTIMIZER_ADAMW)
        rate /= root(options, r / (1.0 - pow(options->beta2, k + 1.0)));
    return copysign(fmax(fabs(w) - rate * l1, 0.0), w);
}

/* Adds `factor` times the gradient of a row's loss at `fit` to `g`. */
static void add_gradient(const table *data, const mbopt_options *options, const reference *fit,
                         int64_t row, double factor, double *x, double *z, double *g)
{
    const int64_t width = data->features + 1;
    visit_row(data, options, fit, row, x, z);
    for (int k = 0; k < fit->outputs; k++)
        for (int64_t j = 0; j < width; j++)
            g[k * width + j] += factor * z[k] * x[j];
}

/* Two epochs of steps. */
static int64_t snapshot_period(const mbopt_sampler *sampler)
{
    return mbopt_sampler_has_passes(sampler)
               ? 2 * sampler->steps_per_pass
               : mbopt_ceil_div(2 * sampler->rows, sampler->batch_size);
}

reference reference_train(const table *data, const mbopt_options *options)
{
    const int64_t width = data->features + 1;
    const int outputs = data->classes > 2 ? data->classes : 1;
    const int64_t size = outputs * width;
    reference fit = {outputs,
                     calloc(size, sizeof(double)),
                     calloc(width, sizeof(double)),
                     calloc(width, sizeof(double)),
                     0.0,
                     0.0};
    double *g = calloc(5 * size + 2 * width + outputs, sizeof(double));
    double *v = g + size, *r = v + size, *full = r + size, *x = full + 2 * size,
           *factors = x + width;
    double *z = factors + width, *w = fit.weights;
    find_scaling(data, options, &fit);
    for (int64_t i = 0; data->weights && i < data->rows; i++)
        fit.mean_weight += data->weights[i] / (double)data->rows;
    const bool svrg = options->optimizer == MBOPT_OPTIMIZER_SVRG;
    reference snapshot = fit;
    snapshot.weights = full + size;

    mbopt_sampler sampler = mbopt_sampler_make(
        options->batch_size == MBOPT_FULL_BATCH ? MBOPT_SAMPLING_CYCLIC : options->sampling,
        options->seed, data->rows, options->batch_size, options->drop_last);
    mbopt_sampler_set_blocks(&sampler, options->block_rows, options->window_blocks);
    for (int64_t step = 0; step < options->steps; step++) {
        const mbopt_batch batch = mbopt_batch_at(&sampler, step);
        const mbopt_random key = mbopt_philox(options->seed, batch.stream);
        weigh_columns(data, options, &sampler, step, factors);
        if (svrg && step % snapshot_period(&sampler) == 0) {
            memcpy(snapshot.weights, w, size * sizeof *w);
            memset(full, 0, size * sizeof *full);
            for (int64_t i = 0; i < data->rows; i++)
                add_gradient(data, options, &snapshot, i, 1.0 / (double)data->rows, x, z, full);
        }
        for (int64_t j = 0; j < size; j++)
            g[j] = factors[j % width] * options->l2 * w[j] + full[j];
        for (int64_t i = 0; i < batch.count; i++) {
            const int64_t row = mbopt_draw(&sampler, &key, batch.first + i);
            add_gradient(data, options, &fit, row, 1.0 / (double)batch.count, x, z, g);
            if (svrg)
                add_gradient(data, options, &snapshot, row, -1.0 / (double)batch.count, x, z, g);
        }
        for (int64_t j = 0; j < size; j++) {
            if (isnan(factors[j % width]))
                continue;
            if (options->optimizer == MBOPT_OPTIMIZER_ADAMW)
                w[j] -= fmin(factors[j % width] * rate_at(options, (double)step) *
                                 options->weight_decay,
                             1.0) *
                        w[j];
            w[j] += move(options, (double)step, g[j], &v[j], &r[j]);
            if (options->l1 > 0.0)
                w[j] =
                    threshold(options, (double)step, factors[j % width] * options->l1, w[j], r[j]);
        }
    }

    for (int64_t i = 0; i < data->rows; i++)
        fit.objective += visit_row(data, options, &fit, i, x, z) / (double)data->rows;
    for (int64_t j = 0; j < size; j++)
        if (j % width < data->features)
            fit.objective += options->l2 / 2.0 * w[j] * w[j] + options->l1 * fabs(w[j]);
    free(g);
    return fit;
}

void reference_free(reference *result)
{
    free(result->weights);
    free(result->shift);
    free(result->size);
}

bool matches_reference(const mbopt_model *model, const reference *expected)
{
    const int64_t d = mbopt_model_features(model);
    double largest = 0.0;
    for (int64_t j = 0; j < expected->outputs * (d + 1); j++)
        largest = fmax(largest, fabs(expected->weights[j]));
    const double tolerance = 1e-4 * largest;

    bool same = largest > 0.0 && mbopt_model_outputs(model) == expected->outputs;
    CU_ASSERT(same);
    for (int k = 0; same && k < expected->outputs; k++) {
        const float *weights = mbopt_model_weights(model) + k * d;
        double intercept = mbopt_model_intercept(model)[k];
        const double rounding = 1e-7 * fabs(intercept);
        for (int64_t j = 0; same && j < d; j++) {
            same = ASSERT_NEAR(weights[j] * expected->size[j], expected->weights[k * (d + 1) + j],
                               tolerance);
            intercept += weights[j] * expected->shift[j];
        }
        same = same &&
               ASSERT_NEAR(intercept, expected->weights[k * (d + 1) + d], tolerance + rounding);
    }
    return same && ASSERT_NEAR(mbopt_model_summary(model)->objective, expected->objective,
                               1e-4 * expected->objective);
}
