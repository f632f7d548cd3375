/* svrg's convergence and its count of epochs. test_backends.c holds its steps to the reference. */
#include <math.h>

#include "support/harness.h"
#include "train/fit.h"

enum { ROWS = 40 };

static mbopt_options backend;

static mbopt_options method(const char *flags)
{
    mbopt_options options = backend;
    ASSERT_OK(set_flags(&options, "optimizer=svrg loss=squared batch-size=4"));
    ASSERT_OK(set_flags(&options, flags));
    return options;
}

static mbopt_model *fit_as(const table *data, mbopt_options options)
{
    mbopt_model *model;
    ASSERT_OK(try_fit(data, &options, &model));
    return model;
}

/* Two features, and targets that are mostly noise, so no row's gradient vanishes at the optimum. */
static table noisy_table(void)
{
    uint64_t seed = 2013;
    table data = table_make(ROWS, 2, 0, 1);
    for (int i = 0; i < 2 * ROWS; i++)
        data.x[i] = (float)(2.0 * random_unit(&seed) - 1.0);
    for (int i = 0; i < ROWS; i++)
        data.y[i] = data.x[2 * i] + (float)(4.0 * random_unit(&seed) - 2.0);
    return data;
}

/* From the solution of (X'X / m + l2 I) w = X'y / m, by Cramer's rule. */
static double distance_to_ridge_optimum(const table *data, const char *optimizer, double epochs)
{
    mbopt_options options = method("lr=0.3 l2=0.1 scale=none no-intercept sampling=replace");
    ASSERT_OK(mbopt_options_set(&options, "optimizer", optimizer));
    options.epochs = epochs;
    double aa = options.l2, ab = 0.0, bb = options.l2, ay = 0.0, by = 0.0;
    for (int i = 0; i < ROWS; i++) {
        const double a = data->x[2 * i], b = data->x[2 * i + 1], y = data->y[i];
        aa += a * a / ROWS, ab += a * b / ROWS, bb += b * b / ROWS;
        ay += a * y / ROWS, by += b * y / ROWS;
    }
    mbopt_model *model = fit_as(data, options);
    const float *w = mbopt_model_weights(model);
    const double determinant = aa * bb - ab * ab;
    const double distance =
        hypot(w[0] - (ay * bb - by * ab) / determinant, w[1] - (by * aa - ay * ab) / determinant);
    mbopt_model_free(model);
    return distance;
}

/* Every two rounds gain a digit, until float32 has no more. */
static void test_it_converges_linearly_at_a_rate_where_sgd_stalls(void)
{
    table data = noisy_table();
    double allowed = distance_to_ridge_optimum(&data, "svrg", 0);
    for (int epochs = 6; epochs <= 36; epochs += 6) {
        allowed /= 10.0;
        ASSERT_NEAR(distance_to_ridge_optimum(&data, "svrg", epochs), 0.0, allowed);
    }
    CU_ASSERT(distance_to_ridge_optimum(&data, "sgd", 36) > 0.02);
    table_free(&data);
}

/* A round is a pass, and 20 steps of a tenth of an epoch; or 12 steps of 7 rows. */
static void test_passes_count_as_epochs(void)
{
    static const struct {
        const char *flags;
        int64_t steps;
        double epochs;
    } cases[] = {
        {"epochs=0", 0, 0},
        {"epochs=0.5", 1, 1.1},
        {"epochs=1.5", 5, 1.5},
        {"epochs=3", 20, 3},
        {"epochs=4", 21, 4.1},
        {"epochs=8", 50, 8},
        {"steps=20", 20, 3},
        {"steps=41", 41, 7.1},
        {"epochs=6 batch-size=full", 4, 6},
        {"epochs=3.1 batch-size=7 sampling=replace", 12, 3.1},
        {"epochs=6 batch-size=7 sampling=subset", 23, 2 + 23 * 7 / 40.0},
    };
    table data = noisy_table();
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        mbopt_model *model = fit_as(&data, method(cases[i].flags));
        const mbopt_summary *summary = mbopt_model_summary(model);
        CU_ASSERT_EQUAL(summary->steps, cases[i].steps);
        ASSERT_NEAR(summary->epochs, cases[i].epochs, 1e-12);
        mbopt_model_free(model);
    }
    table_free(&data);
}

static void test_a_sweep_counts_them_too(void)
{
    table data = noisy_table();
    mbopt_data *rows = wrap(&data);
    const mbopt_options options = method("lr=0.1 epochs=6");
    mbopt_sweep_result *result;
    ASSERT_OK(mbopt_sweep(rows, &options, NULL, &result));
    const mbopt_curve *curve = result->series[0]->batches[0]->rates[0]->runs[0]->curve;
    CU_ASSERT_EQUAL(curve->steps[curve->count - 1], 40);
    for (int i = 0; i < curve->count; i++) {
        const double steps = (double)curve->steps[i];
        ASSERT_NEAR(curve->epochs[i], steps / 10 + ceil(steps / 20), 1e-12);
    }
    mbopt_sweep_free(result);
    mbopt_data_free(rows);
    table_free(&data);
}

static bool note_epochs(const mbopt_progress *progress, void *digits)
{
    if (!isnan(progress->objective))
        *(double *)digits = 10 * *(double *)digits + progress->epochs;
    return true;
}

static void test_a_history_counts_them_and_changes_no_bit(void)
{
    table data = noisy_table();
    mbopt_options options = method("lr=0.1 epochs=9");
    mbopt_model *whole = fit_as(&data, options);
    double digits = 0.0;
    options.history = true;
    options.on_progress = note_epochs;
    options.context = &digits;
    mbopt_model *cut = fit_as(&data, options);
    ASSERT_NEAR(digits, 235689, 0);
    CU_ASSERT(same_weights(whole, cut));
    mbopt_model_free(whole);
    mbopt_model_free(cut);
    table_free(&data);
}

/* In file order, two runs of a round are one of two rounds. */
static void test_training_further_starts_with_a_snapshot(void)
{
    table data = noisy_table();
    mbopt_data *rows = wrap(&data);
    const mbopt_options options = method("lr=0.1 sampling=cyclic");
    mbopt_model *first = fit_as(&data, method("lr=0.1 sampling=cyclic epochs=3")), *second;
    mbopt_model *whole = fit_as(&data, method("lr=0.1 sampling=cyclic epochs=6"));
    ASSERT_OK(mbopt_train_more(first, rows, &options, &second));
    CU_ASSERT(same_weights(second, whole));
    mbopt_model_free(first);
    mbopt_model_free(second);
    mbopt_model_free(whole);
    mbopt_data_free(rows);
    table_free(&data);
}

static void test_a_stepper_refuses_it(void)
{
    float weight = 0.0f, gradient = 0.0f;
    const mbopt_options options = method("lr=0.1");
    const mbopt_param param = {.weights = &weight, .gradient = &gradient, .count = 1};
    mbopt_stepper *stepper;
    ASSERT_FAILS(
        mbopt_stepper_create(&(mbopt_param_group){&options, &param, 1}, 1, NULL, NULL, &stepper),
        MBOPT_ERR_USAGE, "svrg needs each row's gradient");
}

int main(int argc, char **argv)
{
    backend = backend_from(argc, argv);
    return run_suite("svrg", (CU_TestInfo[]){
                                 TEST(test_it_converges_linearly_at_a_rate_where_sgd_stalls),
                                 TEST(test_passes_count_as_epochs),
                                 TEST(test_a_sweep_counts_them_too),
                                 TEST(test_a_history_counts_them_and_changes_no_bit),
                                 TEST(test_training_further_starts_with_a_snapshot),
                                 TEST(test_a_stepper_refuses_it),
                                 CU_TEST_INFO_NULL,
                             });
}
