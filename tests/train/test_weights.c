/* Row and class weights, on whichever device the command line names. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/model.h"
#include "support/harness.h"
#include "train/fit.h"

static mbopt_options backend;

static mbopt_options method(const char *flags, const char *class_weight)
{
    mbopt_options options = backend;
    ASSERT_OK(set_flags(&options, "optimizer=sgd lr=0.1 batch-size=full steps=6"));
    ASSERT_OK(set_flags(&options, flags));
    options.class_weight = class_weight;
    return options;
}

static mbopt_model *fit_as(const table *data, mbopt_options options)
{
    mbopt_model *model;
    ASSERT_OK(try_fit(data, &options, &model));
    return model;
}

/* Frees both. */
static void assert_alike(mbopt_model *got, mbopt_model *wanted)
{
    for (int64_t j = 0; j < mbopt_model_outputs(got) * mbopt_model_features(got); j++)
        ASSERT_NEAR(mbopt_model_weights(got)[j], mbopt_model_weights(wanted)[j], 1e-6);
    const double objective = mbopt_model_summary(wanted)->objective;
    ASSERT_NEAR(mbopt_model_summary(got)->objective, objective, 1e-6 * objective);
    mbopt_model_free(got);
    mbopt_model_free(wanted);
}

/* With 6 features, the weight is what gives a row on the card a second sector. */
static void test_whole_weights_are_repeated_rows_also_under_c(void)
{
    static const char *const losses[] = {"loss=squared C=0.1", "loss=hinge C=0.1", "C=0.1"};
    for (int kind = 0; kind < 3; kind++) {
        const int classes = kind ? kind + 1 : 0;
        table data = table_make(12, 6, classes, kind), repeated = table_make(30, 6, classes, 0);
        table_weigh(&data, 0);
        for (int64_t i = 0, next = 0; i < 12; i++) {
            data.weights[i] = (float)(1 + i % 4);
            for (int copy = 0; copy <= i % 4; copy++, next++) {
                memcpy(repeated.x + 6 * next, data.x + 6 * i, 6 * sizeof(float));
                repeated.y[next] = data.y[i];
            }
        }
        const mbopt_options options = method(losses[kind], NULL);
        assert_alike(fit_as(&data, options), fit_as(&repeated, options));
        table_free(&data);
        table_free(&repeated);
    }
}

static void test_equal_weights_change_only_what_c_means(void)
{
    table data = table_make(20, 3, 2, 1);
    mbopt_model *plain = fit_as(&data, method("l2=0.125", NULL));
    mbopt_model *weighted = fit_as(&data, method("C=0.1", "0:4,1:4"));
    CU_ASSERT(same_weights(plain, weighted));
    assert_alike(weighted, plain);
    table_free(&data);
}

/* Classes 0, 1 and 2 have the weighted counts 2, 4 and 12, so `balanced` is 18 / (3 count). */
static void test_class_weights_multiply_row_weights(void)
{
    static const float given[] = {1, 1, 4, 1, 3, 8};
    static const struct {
        const char *text;
        float factors[3];
    } cases[] = {{"balanced", {3, 1.5f, 0.5f}},
                 {"2:0.25,0:3", {3, 1, 0.25f}},
                 {"+1.0:0", {1, 0, 1}},
                 {"none", {1, 1, 1}}};
    table data = table_make(6, 4, 3, 2);
    table_weigh(&data, 0);
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        memcpy(data.weights, given, sizeof given);
        mbopt_model *by_class = fit_as(&data, method("C=0.1", cases[k].text));
        for (int i = 0; i < 6; i++)
            data.weights[i] *= cases[k].factors[i % 3];
        assert_alike(by_class, fit_as(&data, method("C=0.1", NULL)));
    }
    table_free(&data);
}

static void test_the_objective_at_zero_is_weighted_and_the_scaling_is_not(void)
{
    const table data = {3, 1, 0, (float[]){-8, 1, 2}, (float[]){100, 2, 4}, (float[]){0, 3, 1}};
    mbopt_model *model = fit_as(&data, method("loss=squared steps=0", NULL));
    ASSERT_NEAR(mbopt_model_summary(model)->objective, (3 * 2.0 + 8.0) / 4, 1e-7);
    ASSERT_NEAR(model->scale[0], 0.125, 0);
    mbopt_model_free(model);
}

/* The heavy row has 50 times the curvature that its length suggests. */
static void test_a_derived_rate_allows_for_a_heavy_row(void)
{
    table data = table_make(100, 3, 0, 3);
    table_weigh(&data, 0);
    for (int i = 0; i < 100; i++)
        data.weights[i] = i == 50 ? 99.0f : 1.0f;
    mbopt_model *start = fit_as(&data, method("loss=squared steps=0", NULL));
    mbopt_model *model = fit_as(
        &data, method("loss=squared lr=auto schedule=constant batch-size=1 steps=500", NULL));
    CU_ASSERT(mbopt_model_summary(model)->objective < 0.5 * mbopt_model_summary(start)->objective);
    mbopt_model_free(start);
    mbopt_model_free(model);
    table_free(&data);
}

/* At zero the rows' gradients are -weight y x, which is -3 and 0.5 with weights of mean 1. */
static void test_the_noise_scale_is_of_the_weighted_gradients(void)
{
    const table data = {2, 1, 0, (float[]){1, -1}, (float[]){2, 1}, (float[]){3, 1}};
    const mbopt_options options = method("loss=squared no-intercept", NULL);
    mbopt_data *rows = wrap(&data);
    mbopt_sweep_result *result;
    ASSERT_OK(mbopt_sweep(rows, &options, NULL, &result));
    ASSERT_NEAR(result->series[0]->noise_scales[0], 1.75 * 1.75 / (1.25 * 1.25), 1e-6);
    mbopt_sweep_free(result);
    mbopt_data_free(rows);
}

/* Five rows of 6,000 have half the weight, and an even sample would most likely lack them all. */
static void test_estimated_curves_follow_the_weighted_objective(void)
{
    table data = table_make(6000, 2, 2, 4);
    for (int i = 10; i < 6000; i++)
        data.y[i] = 0.0f;
    char balanced[] = "balanced";
    const mbopt_options options = method("lr=1 steps=12 l2=0.01", balanced);
    mbopt_data *rows = wrap(&data);
    mbopt_grid grid = MBOPT_GRID_INIT;
    grid.seeds = 1;
    mbopt_sweep_result *results[2];
    for (int exact = 0; exact < 2; exact++) {
        grid.exact_curves = exact;
        ASSERT_OK(mbopt_sweep(rows, &options, &grid, &results[exact]));
    }
    const mbopt_curve *estimated = results[0]->series[0]->batches[0]->rates[0]->runs[0]->curve;
    const mbopt_curve *exact = results[1]->series[0]->batches[0]->rates[0]->runs[0]->curve;
    CU_ASSERT(!estimated->exact[1]);
    for (int i = 0; i < exact->count; i++)
        ASSERT_NEAR(estimated->objectives[i], exact->objectives[i],
                    0.05 * (exact->objectives[i] - exact->objectives[exact->count - 1]) + 1e-6);
    balanced[0] = '\0';
    CU_ASSERT_STRING_EQUAL(results[0]->series[0]->recommended->class_weight, "balanced");
    mbopt_sweep_free(results[0]);
    mbopt_sweep_free(results[1]);
    mbopt_data_free(rows);
    table_free(&data);
}

static void test_a_saved_model_goes_on_with_its_class_weights(void)
{
    table data = table_make(20, 3, 2, 5);
    mbopt_data *rows = wrap(&data);
    char text[] = "1:7";
    mbopt_model *first = fit_as(&data, method("", text)), *loaded, *kept, *given;
    text[0] = '\0';
    ASSERT_OK(mbopt_model_save(first, "model"));
    ASSERT_OK(mbopt_model_load("model", &loaded));
    mbopt_options options = MBOPT_OPTIONS_INIT;
    options.optimizer = MBOPT_OPTIMIZER_SGD;
    ASSERT_OK(mbopt_options_set(&options, "class-weight", "1:7"));
    ASSERT_OK(mbopt_train_more(loaded, rows, NULL, &kept));
    ASSERT_OK(mbopt_train_more(first, rows, &options, &given));
    assert_alike(kept, given);
    mbopt_model_free(first);
    mbopt_model_free(loaded);
    mbopt_data_free(rows);
    table_free(&data);
}

static void test_held_out_rows_take_their_weights_along(void)
{
    table data = table_make(30, 1, 2, 6);
    table_weigh(&data, 0);
    memcpy(data.weights, data.x, 30 * sizeof(float));
    mbopt_data *parts[2] = {wrap(&data)};
    ASSERT_OK(mbopt_data_hold_out(parts[0], NULL, 0.3, 1, &parts[1]));
    for (int side = 0; side < 2; side++) {
        for (int64_t i = 0; i < mbopt_data_rows(parts[side]); i++)
            ASSERT_NEAR(parts[side]->weights[i], mbopt_row_value(&parts[side]->rows, i, 0), 0);
        mbopt_data_free(parts[side]);
    }
    table_free(&data);
}

static void test_bad_row_weights_are_refused_and_change_nothing(void)
{
    const table data = {2, 1, 2, (float[]){1, -1}, (float[]){0, 1}, (float[]){3, 1}};
    mbopt_data *rows = wrap(&data);
    const struct {
        float weights[3];
        int count;
        const char *message;
    } cases[] = {{{1, -2}, 2, "row 2 has the weight -2"}, {{NAN, 1}, 2, "row 1 has the weight nan"},
                 {{1, INFINITY}, 2, "the weight inf"},    {{0, 0}, 2, "every weight is 0"},
                 {{1, 1, 1}, 3, "has 2 rows, but"},       {{1}, -1, "has -1 weights"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        ASSERT_FAILS(mbopt_data_set_weights(rows, cases[i].weights, cases[i].count), MBOPT_ERR_DATA,
                     cases[i].message);
        CU_ASSERT(rows->weights[0] == 3 && rows->weights[1] == 1);
    }
    ASSERT_OK(mbopt_data_set_weights(rows, NULL, 0));
    CU_ASSERT_PTR_NULL(rows->weights);
    mbopt_data_free(rows);
}

static void test_bad_class_weights_say_why(void)
{
    static const char *const malformed[] = {"",      "1",      "1:",    ":2",   "1:2,",    "1:-1",
                                            "1:nan", "1:1e39", "1:2,0", "1:2x", "Balanced"};
    table data = table_make(8, 2, 2, 1);
    mbopt_model *model;
    mbopt_options options = method("", NULL);
    for (size_t i = 0; i < sizeof malformed / sizeof *malformed; i++)
        ASSERT_FAILS(mbopt_options_set(&options, "class-weight", malformed[i]), MBOPT_ERR_USAGE,
                     "--class-weight takes balanced");
    options.class_weight = "0:1,a,b:c:2";
    ASSERT_FAILS(try_fit(&data, &options, &model), MBOPT_ERR_DATA,
                 "'a,b:c', which is no class; the classes are '0', '1'");
    options.class_weight = "1:2,1.0:3";
    ASSERT_FAILS(try_fit(&data, &options, &model), MBOPT_ERR_USAGE, "'1.0' twice");
    options.class_weight = "0:0,1:0";
    ASSERT_FAILS(try_fit(&data, &options, &model), MBOPT_ERR_DATA, "has a weight of 0");
    options = method("loss=huber", "balanced");
    ASSERT_FAILS(mbopt_options_check(&options), MBOPT_ERR_USAGE, "--loss huber has no classes");
    table_free(&data);
}

int main(int argc, char **argv)
{
    backend = backend_from(argc, argv);
    return run_suite("weights",
                     (CU_TestInfo[]){
                         TEST(test_whole_weights_are_repeated_rows_also_under_c),
                         TEST(test_equal_weights_change_only_what_c_means),
                         TEST(test_class_weights_multiply_row_weights),
                         TEST(test_the_objective_at_zero_is_weighted_and_the_scaling_is_not),
                         TEST(test_a_derived_rate_allows_for_a_heavy_row),
                         TEST(test_the_noise_scale_is_of_the_weighted_gradients),
                         TEST(test_estimated_curves_follow_the_weighted_objective),
                         TEST(test_a_saved_model_goes_on_with_its_class_weights),
                         TEST(test_held_out_rows_take_their_weights_along),
                         TEST(test_bad_row_weights_are_refused_and_change_nothing),
                         TEST(test_bad_class_weights_say_why),
                         CU_TEST_INFO_NULL,
                     });
}
