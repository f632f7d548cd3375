#include "train/warm.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "core/error.h"
#include "core/options.h"
#include "train/plan.h"
#include "train/rate.h"

/* The defaults, but for the model's objective and rule. */
static mbopt_options defaults_for(const mbopt_options *first)
{
    mbopt_options options = MBOPT_OPTIONS_INIT;
    options.loss = first->loss;
    options.delta = first->delta;
    options.l1 = first->l1;
    options.class_weight = first->class_weight;
    options.no_intercept = first->no_intercept;
    if (first->optimizer != mbopt_plan_rule(options.optimizer))
        options.optimizer = first->optimizer;
    options.beta1 = first->beta1;
    options.beta2 = first->beta2;
    options.eps = first->eps;
    options.eps_place = first->eps_place;
    options.weight_decay = first->weight_decay;
    options.no_debias_momentum = first->no_debias_momentum;
    options.lazy = first->lazy;
    return options;
}

mbopt_status mbopt_options_to_go_on(const mbopt_model *earlier, const mbopt_options *given,
                                    mbopt_options *options)
{
    const mbopt_options *first = &earlier->options, defaults = defaults_for(first);
    const mbopt_status status = mbopt_options_import(given ? given : &defaults, options);
    if (status)
        return status;
    if (options->loss != first->loss)
        return mbopt_fail(MBOPT_ERR_USAGE, "the model has the loss %s, and cannot go on under %s",
                          mbopt_option_choice("loss", first->loss),
                          mbopt_option_choice("loss", options->loss));
    if (options->no_intercept != first->no_intercept)
        return mbopt_fail(MBOPT_ERR_USAGE, "the model has %s intercept, and must go on that way",
                          first->no_intercept ? "no" : "an");
    if (options->schedule == MBOPT_SCHEDULE_STEP && options->decay_steps == MBOPT_AUTO)
        return mbopt_fail(MBOPT_ERR_USAGE, "to go on under the step schedule, give decay_steps");
    options->scale = first->scale;
    if (options->l2 == MBOPT_AUTO && options->c == MBOPT_AUTO)
        options->l2 = first->l2;
    if (options->epochs == MBOPT_AUTO && options->steps == MBOPT_AUTO && options->tol == MBOPT_AUTO)
        options->epochs =
            options->optimizer == MBOPT_OPTIMIZER_SVRG ? 1.0 + MBOPT_ANCHOR_EPOCHS : 1.0;
    return MBOPT_OK;
}

/* A rate derived as if from zero would let a few new rows undo what many have taught. It shrinks as
 * the root of their share; AdaGrad's does so itself. The adaptive rules move by about the rate,
 * whatever the gradient, so theirs is also sized by what is left to fit and not by the targets. */
mbopt_status mbopt_temper_rate(const mbopt_model *earlier, const mbopt_data *data,
                               const mbopt_problem *problem, mbopt_options *options)
{
    if (options->optimizer == MBOPT_OPTIMIZER_ADAGRAD)
        return MBOPT_OK;
    const double rows = (double)mbopt_all_rows(problem);
    double factor = sqrt(rows / (rows + (double)earlier->rows));
    if (mbopt_rule_has_squares(options->optimizer) && earlier->classes.count == 0) {
        mbopt_metrics metrics = {.size = sizeof metrics};
        mbopt_status status = mbopt_evaluate(earlier, data, &metrics);
        double mean_square = metrics.rmse * metrics.rmse;
        if (!status)
            status = mbopt_mean_of_ranks(problem, &mean_square, 1);
        if (status)
            return status;
        factor *= sqrt(mean_square) / mbopt_score_size(problem);
    }
    options->lr = fmin(fmax(options->lr * factor, FLT_MIN), FLT_MAX);
    return MBOPT_OK;
}

static void carry_over(const mbopt_model *earlier, const mbopt_options *options, mbopt_model *model)
{
    const size_t bytes = model->outputs * (model->features + 1) * sizeof(float);
    model->rows += earlier->rows;
    memcpy(model->trained, earlier->trained, bytes);
    if (mbopt_plan_rule(options->optimizer) != earlier->options.optimizer)
        return;
    model->steps = earlier->steps;
    if (model->velocity && earlier->velocity)
        memcpy(model->velocity, earlier->velocity, bytes);
    if (model->squares && earlier->squares)
        memcpy(model->squares, earlier->squares, bytes);
}

/* The reverse of mbopt_model_unscale(). */
static mbopt_status scale_initial_weights(const mbopt_options *options, mbopt_model *model)
{
    const int64_t features = model->features;
    bool finite = true;
    for (int k = 0; k < model->outputs; k++) {
        float *trained = model->trained + k * (features + 1);
        double intercept = options->initial_intercept ? options->initial_intercept[k] : 0.0;
        if (options->no_intercept && intercept != 0.0)
            return mbopt_fail(MBOPT_ERR_USAGE,
                              "no_intercept is set, but initial_intercept is not 0");
        for (int64_t j = 0; options->initial_weights && j < features; j++) {
            const float weight = options->initial_weights[k * features + j];
            trained[j] = weight / model->scale[j];
            intercept += (double)weight * model->shift[j];
            finite &= isfinite(trained[j]) != 0;
        }
        trained[features] = (float)intercept;
        finite &= isfinite(trained[features]) != 0;
    }
    return finite ? MBOPT_OK
                  : mbopt_fail(MBOPT_ERR_USAGE,
                               "an initial weight is not finite, or overflows on this data");
}

mbopt_status mbopt_warm_start(const mbopt_model *earlier, const mbopt_options *options,
                              mbopt_model *model)
{
    if (!earlier)
        return scale_initial_weights(options, model);
    carry_over(earlier, options, model);
    return MBOPT_OK;
}
