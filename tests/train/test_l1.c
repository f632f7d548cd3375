/* The elastic net on orthonormal columns, where its optimum has a closed form. */
#include <math.h>

#include "support/harness.h"
#include "train/fit.h"

enum { ROWS = 8, FEATURES = 5 };

static mbopt_options backend;
static const double truth[FEATURES] = {2.0, -0.3, 0.0, -1.25, 0.45}, true_intercept = 0.25;

/* Columns of a Hadamard matrix, and targets that `truth` fits exactly. */
static table orthonormal_table(void)
{
    table data = table_make(ROWS, FEATURES, 0, 1);
    for (int i = 0; i < ROWS; i++) {
        data.y[i] = (float)true_intercept;
        for (int j = 0; j < FEATURES; j++) {
            data.x[i * FEATURES + j] = __builtin_parity(i & (j + 1)) ? -1.0f : 1.0f;
            data.y[i] += (float)truth[j] * data.x[i * FEATURES + j];
        }
    }
    return data;
}

static mbopt_model *fit_elastic_net(const char *flags)
{
    table data = orthonormal_table();
    mbopt_options options = backend;
    ASSERT_OK(set_flags(&options, "loss=squared l1=0.5 l2=0.25 batch-size=full"));
    ASSERT_OK(set_flags(&options, flags));
    mbopt_model *model;
    ASSERT_OK(try_fit(&data, &options, &model));
    table_free(&data);
    return model;
}

/* Each weight is its true value, 0.5 nearer zero, over 1 + l2. l1 would take the intercept to 0. */
static void test_every_rule_ends_at_the_same_optimum_with_exact_zeros(void)
{
    static const double optimum[FEATURES] = {1.2, 0.0, 0.0, -0.6, 0.0};
    const double objective = (0.64 + 0.09 + 0.4225 + 0.2025) / 2 + 0.125 * 1.8 + 0.5 * 1.8;
    static const char *const rules[] = {
        "optimizer=sgd lr=0.5",
        "optimizer=svrg lr=0.5",
        "optimizer=momentum lr=0.2 beta1=0.6",
        "optimizer=momentum-ema lr=0.5 beta1=0.6",
        "optimizer=nesterov lr=0.2 beta1=0.6",
        "optimizer=adagrad lr=1",
        "optimizer=rmsprop lr=0.1 eps=0.01",
        "optimizer=adam lr=0.1 beta1=0.6 eps=0.1",
        "optimizer=adamw lr=0.1 beta1=0.6 eps=0.1 weight-decay=0",
    };
    backend.steps = 150;
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++) {
        mbopt_model *model = fit_elastic_net(rules[i]);
        for (int j = 0; j < FEATURES; j++)
            ASSERT_NEAR(mbopt_model_weights(model)[j], optimum[j], 1e-4 * fabs(optimum[j]));
        ASSERT_NEAR(mbopt_model_intercept(model)[0], true_intercept, 1e-4);
        ASSERT_NEAR(mbopt_model_summary(model)->objective, objective, 1e-6);
        CU_ASSERT_EQUAL(mbopt_model_summary(model)->nonzero_weights, 2);
        mbopt_model_free(model);
    }
}

/* The smooth part's gradient is far from zero there. */
static void test_the_optimum_counts_as_converged(void)
{
    mbopt_model *model = fit_elastic_net("optimizer=sgd lr=0.5 steps=128 tol=1e-5");
    CU_ASSERT(mbopt_model_summary(model)->converged);
    mbopt_model_free(model);
}

int main(int argc, char **argv)
{
    backend = backend_from(argc, argv);
    return run_suite("l1", (CU_TestInfo[]){
                               TEST(test_every_rule_ends_at_the_same_optimum_with_exact_zeros),
                               TEST(test_the_optimum_counts_as_converged),
                               CU_TEST_INFO_NULL,
                           });
}
