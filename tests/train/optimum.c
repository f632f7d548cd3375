#include "train/optimum.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/model.h"

typedef struct {
    const table *data;
    const mbopt_options *options;
    reference scaling;
    int64_t width;
    double softness; /* of the hinge's corner and of l1's; 0 for the true objective */
} smoothed;

typedef struct {
    double value, slope, bend;
} curve;

static curve softplus(double u, double softness)
{
    if (softness == 0.0)
        return (curve){fmax(u, 0.0), 0.0, 0.0};
    const double odds = exp(-fabs(u) / softness), low = odds / (1.0 + odds);
    return (curve){fmax(u, 0.0) + softness * log1p(odds), u > 0.0 ? 1.0 - low : low,
                   low * (1.0 - low) / softness};
}

static curve loss_at(const smoothed *own, double z, double target)
{
    const mbopt_loss loss = own->options->loss;
    const double y = target > 0.0 ? 1.0 : -1.0, shortfall = fmax(1.0 - y * z, 0.0);
    if (loss == MBOPT_LOSS_SQUARED)
        return (curve){(z - target) * (z - target) / 2.0, z - target, 1.0};
    if (loss == MBOPT_LOSS_SQUARED_HINGE)
        return (curve){shortfall * shortfall, -2.0 * y * shortfall, shortfall > 0.0 ? 2.0 : 0.0};
    const curve c =
        loss == MBOPT_LOSS_HINGE ? softplus(1.0 - y * z, own->softness) : softplus(-y * z, 1.0);
    return (curve){c.value, -y * c.slope, c.bend};
}

/* `system`, unless NULL, is [width][width + 1], and gets the Hessian with the gradient beside it.
 */
static double objective_at(const smoothed *own, const double *w, double *system)
{
    const table *data = own->data;
    const int64_t width = own->width, d = width - 1;
    const double m = (double)data->rows;
    double *x = calloc(width, sizeof *x), sum = 0.0;
    for (int64_t i = 0; i < data->rows; i++) {
        double z = 0.0;
        for (int64_t j = 0; j < width; j++) {
            x[j] = j < d ? (data->x[i * d + j] - own->scaling.shift[j]) / own->scaling.size[j]
                         : !own->options->no_intercept;
            z += x[j] * w[j];
        }
        const curve c = loss_at(own, z, data->y[i]);
        sum += c.value / m;
        for (int64_t j = 0; system && j < width; j++)
            for (int64_t k = 0; k <= width; k++)
                system[j * (width + 1) + k] += x[j] * (k < width ? c.bend * x[k] : c.slope) / m;
    }
    for (int64_t j = 0; j < d; j++) {
        const double l1 = own->options->l1, l2 = own->options->l2,
                     size = hypot(w[j], own->softness);
        sum += l2 * w[j] * w[j] / 2.0 + l1 * size;
        if (system) {
            system[j * (width + 1) + j] += l2 + l1 * own->softness * own->softness / pow(size, 3.0);
            system[j * (width + 1) + width] += l2 * w[j] + l1 * w[j] / size;
        }
    }
    free(x);
    return sum;
}

/* Gauss-Jordan, which needs no pivoting on a positive matrix. */
static void solve(double *system, int64_t width, double *solution)
{
    const int64_t pitch = width + 1;
    for (int64_t j = 0; j < width; j++)
        system[j * pitch + j] = system[j * pitch + j] * (1.0 + 1e-12) + 1e-18;
    for (int64_t j = 0; j < width; j++)
        for (int64_t i = 0; i < width; i++) {
            const double factor = i == j ? 0.0 : system[i * pitch + j] / system[j * pitch + j];
            for (int64_t k = j; k <= width; k++)
                system[i * pitch + k] -= factor * system[j * pitch + k];
        }
    for (int64_t j = 0; j < width; j++)
        solution[j] = system[j * pitch + width] / system[j * pitch + j];
}

/* Returns whether it got anywhere. */
static bool newton_step(const smoothed *own, double *w)
{
    const int64_t width = own->width;
    double *system = calloc(width * (width + 3), sizeof *system);
    double *step = system + width * (width + 1), *next = step + width;
    const double before = objective_at(own, w, system);
    solve(system, width, step);
    double after = INFINITY;
    for (int halvings = 0; halvings < 80 && !(after <= before); halvings++) {
        for (int64_t j = 0; j < width; j++)
            next[j] = w[j] - ldexp(step[j], -halvings);
        after = objective_at(own, next, NULL);
    }
    if (after <= before)
        memcpy(w, next, width * sizeof *w);
    free(system);
    return after < before * (1.0 - 1e-10);
}

static smoothed smoothed_for(const table *data, const mbopt_options *options)
{
    mbopt_options none = *options;
    none.steps = 0;
    none.batch_size = 1;
    return (smoothed){data, options, reference_train(data, &none), data->features + 1, 0.0};
}

double exact_optimum(const table *data, const mbopt_options *options)
{
    smoothed own = smoothed_for(data, options);
    double *w = own.scaling.weights;
    const int stages = options->loss == MBOPT_LOSS_HINGE || options->l1 > 0.0 ? 10 : 1;
    for (int stage = 0; stage < stages; stage++) {
        own.softness = pow(0.25, stage);
        while (newton_step(&own, w))
            continue;
    }
    own.softness = 0.0;
    const double objective = objective_at(&own, w, NULL);
    reference_free(&own.scaling);
    return objective;
}

double objective_of(const table *data, const mbopt_options *options, const mbopt_model *model)
{
    smoothed own = smoothed_for(data, options);
    double *w = own.scaling.weights;
    w[data->features] = model->trained[data->features];
    for (int64_t j = 0; j < data->features; j++) {
        const double weight = mbopt_model_weights(model)[j];
        w[j] = weight * own.scaling.size[j];
        w[data->features] += weight * (own.scaling.shift[j] - model->shift[j]);
    }
    const double objective = objective_at(&own, w, NULL);
    reference_free(&own.scaling);
    return objective;
}
